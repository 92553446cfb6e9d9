// The metrics of prom-client. Another copy repeats each change in the first copy, and asks that for what it reads. A
// metric is known by its registry and its name, so it does not matter when a copy makes it.
import { type Name, nameOf, sayUnpaired } from './names.js';
import { noteShared, say, sayUnshared } from './notes.js';
import { NOBODY, peers, within } from './peers.js';
import { stage, whenStarted } from './stage.js';
import { type Class, type Method, type Methods, onNew } from './stores.js';

const LIBRARY = 'prom-client';
const TYPES = ['Counter', 'Gauge', 'Histogram', 'Summary'] as const;
const SETTINGS = ['name', 'help', 'labelNames', 'aggregator', 'enableExemplars', 'buckets', 'percentiles'].concat(
  'maxAgeSeconds',
  'ageBuckets',
  'pruneAgedBuckets',
  'compressCount',
);
const METRIC = {
  changes: ['inc', 'dec', 'set', 'observe', 'zero', 'remove', 'reset'],
  reads: ['get', 'getForPromString'],
};
const REGISTRY = {
  changes: ['clear', 'removeSingleMetric', 'resetMetrics', 'setDefaultLabels'],
  reads: ['metrics', 'getMetricsAsJSON', 'getSingleMetricAsString'],
};
/** How long a scrape waits for a copy that is busy. */
const CATCH_UP_MS = 250;
/** So many changes in one tick are sent at once, since the thread may be held next. The rest go together. */
const EAGER_CHANGES = 8;

type Type = (typeof TYPES)[number];
type Client = Record<Type | 'Registry', Class> & { register: Methods };
/** What it takes to make the metric. */
type Spec = { type: Type; name: string } & Record<string, unknown>;
/** On the registry, or on one of its metrics. `labels` are the arguments of a call to `labels()` that came before. */
interface Call {
  spec?: Spec;
  labels?: unknown[];
  method: string;
  args: unknown[];
}
interface Target {
  registry: Name;
  spec?: Spec;
}

/** Set while one method of the library calls others, which are then no change or read of their own. */
let isInside = false;

function inside(run: () => unknown): unknown {
  const before = isInside;
  isInside = true;
  try {
    return run();
  } finally {
    isInside = before;
  }
}

/** Objects of labels stay. The value of a label may be any object too, of which the library makes text. */
function plain(value: unknown): unknown {
  if (Object(value) !== value) return value;
  const { toString } = value as object;
  if (typeof toString === 'function' && toString !== Object.prototype.toString) return String(value);
  return Object.fromEntries(Object.entries(value as object).map(([key, each]) => [key, plain(each)]));
}

const unsent = new Map<Name, Call[]>();
let changesInTick = 0;

function flush(): void {
  for (const [{ id }, calls] of unsent) peers.post(0, id, calls);
  unsent.clear();
}

function sendChange(registry: Name, call: Call): void {
  unsent
    .set(registry, unsent.get(registry) ?? [])
    .get(registry)
    ?.push(call);
  if (changesInTick++ === 0) process.nextTick(() => ((changesInTick = 0), flush()));
  if (changesInTick <= EAGER_CHANGES) flush();
}

/** Programs count a request when its reply has gone, so the client may be back before the count has come. */
function catchUp(): Promise<unknown> {
  return within<unknown>(Promise.all(peers.others(LIBRARY).map((id) => peers.ask(id, LIBRARY))), CATCH_UP_MS, () => {});
}
peers.on(LIBRARY, flush);

function replace(owner: Methods, methods: string[], make: (method: string, own: Method) => Method): void {
  for (const method of methods.filter((name) => owner[name])) {
    const own = owner[method];
    const value = make(method, (...args) => inside(() => own.apply(owner, args)));
    Object.defineProperty(owner, method, { value, writable: true, configurable: true });
  }
}

function shareReads(owner: Methods, methods: string[], target: Target): void {
  replace(owner, methods, (method, own) => async (...args) => {
    if (!isInside && peers.isFirst && peers.others(LIBRARY).length > 0) await catchUp();
    if (isInside || !stage.hasStarted) return own.apply(owner, args);
    flush();
    const answer = await peers.ask(0, target.registry.id, [{ spec: target.spec, method, args }]);
    return answer === NOBODY ? own.apply(owner, args) : answer;
  });
}

/** The change is made here as well, so that a wrong label or value throws as it does under `node`. */
function shareChanges(owner: Methods, methods: string[], targetOf: () => Target | undefined, labels?: unknown[]): void {
  replace(owner, methods, (method, own) => (...args) => {
    const target = isInside || !stage.hasStarted ? undefined : targetOf();
    const result = own.apply(owner, args);
    if (target) sendChange(target.registry, { spec: target.spec, labels, method, args: args.map(plain) });
    return result;
  });
}

export function shareMetrics(client: Client, path: string): unknown {
  const registries = new WeakMap<object, Name>();
  /** For each metric, in the first shared registry that it was put into. */
  const targets = new WeakMap<object, Target>();
  /** Metrics that the first copy has made for another, and that its own program may yet make. */
  const standIns = new WeakSet<object>();
  const heirs = new WeakMap<object, { hashMap: unknown }>();

  const metricIn = (registry: Methods, { type, ...settings }: Spec): Methods => {
    const found = registry.getSingleMetric(settings.name) as Methods | undefined;
    if (found) return found;
    const made = new client[type]({ ...settings, registers: [registry] }) as Methods;
    standIns.add(made);
    return made;
  };

  const serve = (registry: Methods, { spec, labels, method, args }: Call): unknown => {
    try {
      const owner = spec ? metricIn(registry, spec) : registry;
      return ((labels ? owner.labels(...labels) : owner) as Methods)[method](...args);
    } catch (error) {
      return void say(`a change to the metric ${spec?.name} in another copy is lost: ${(error as Error).message}`);
    }
  };

  const addRegistry = (registry: Methods, name: Name | undefined): void => {
    if (!name) return;
    registries.set(registry, name);
    shareReads(registry, REGISTRY.reads, { registry: name });
    if (peers.isFirst)
      return peers.on(name.id, (_from, calls: Call[]) => calls.map((call) => serve(registry, call)).at(-1));
    shareChanges(registry, REGISTRY.changes, () => ({ registry: name }));
    whenStarted(() => void peers.ask(0, name.id, []).then((answer) => answer === NOBODY && sayUnpaired(name)));
  };

  const addChanges = (type: Type, metric: Methods): void => {
    const targetOf = (): Target | undefined => targets.get(metric);
    shareChanges(metric, METRIC.changes, targetOf);
    if ('collect' in metric && stage.hasClients) {
      sayUnshared(LIBRARY, `${String(metric.name)} has a collect(), and was made after requests had begun`);
    }
    if (type !== 'Histogram' && type !== 'Summary') return;
    // Their children do not go through `observe`.
    replace(metric, ['labels'], (_method, own) => (...labels) => {
      const child = own.apply(metric, labels) as Methods;
      shareChanges(child, ['observe'], targetOf, labels.map(plain));
      return child;
    });
  };

  const { registerMetric } = client.Registry.prototype;
  client.Registry.prototype.registerMetric = function (this: object, given): unknown {
    const [registry, metric] = [this as Methods, given as { name: string; hashMap: unknown }];
    const before = registry.getSingleMetric(metric.name) as typeof metric | undefined;
    if (before && before !== metric && standIns.has(before)) {
      registry.removeSingleMetric(metric.name);
      heirs.set(metric, before);
      metric.hashMap = before.hashMap;
    }
    const name = registries.get(registry);
    noteShared(LIBRARY);
    const type = TYPES.find((each) => given instanceof client[each]);
    if (name && type && !targets.has(metric)) {
      const settings = Object.entries(metric).filter(([key, value]) => SETTINGS.includes(key) && value !== undefined);
      const target = { registry: name, spec: { ...Object.fromEntries(settings), type } as Spec };
      targets.set(metric, target);
      // For a registry that merges others.
      shareReads(given as Methods, METRIC.reads, target);
    }
    return registerMetric.call(registry, metric);
  };

  addRegistry(client.register, { library: LIBRARY, id: path, label: 'its default registry' });
  client.Registry = onNew(client.Registry, (registry: Methods) => addRegistry(registry, nameOf(LIBRARY)));
  // The library makes the metrics of the process without these exports. So they send no changes, and are the first copy's.
  for (const type of TYPES) {
    client[type] = onNew(client[type], (metric: Methods) => {
      // A constructor may empty its metric after it has registered it.
      if (heirs.has(metric)) Object.assign(metric, { hashMap: heirs.get(metric)?.hashMap });
      if (!peers.isFirst) addChanges(type, metric);
    });
  }
  if (!peers.isFirst) whenStarted(() => peers.join(LIBRARY));
  return client;
}
