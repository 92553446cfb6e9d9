// Worker counts are fixed so that a test means the same on every machine.
const table = {
  sped: { model: 'sped' },
  symped: { model: 'symped', workers: 2, isolation: 'thread' },
  'symped-process': { model: 'symped', workers: 2, isolation: 'process' },
  amped: { model: 'amped', workers: 2, isolation: 'thread' },
  'amped-process': { model: 'amped', workers: 2, isolation: 'process' },
  seda: { model: 'seda', workers: 2, isolation: 'thread' },
  'seda-process': { model: 'seda', workers: 2, isolation: 'process' },
  auto: { model: 'auto', workers: 2 },
  mp: { model: 'mp', workers: 16 },
};

const chosen = process.env.PENTALOOP_MODELS?.split(',').map((name) => name.trim()) ?? Object.keys(table);
for (const name of chosen) {
  if (!(name in table)) throw new Error(`PENTALOOP_MODELS: "${name}" is none of ${Object.keys(table).join(', ')}`);
}

/** Every way to run an app. `options` goes to `serve()`. */
export const variants = Object.entries(table).map(([name, options]) => ({
  name,
  model: options.model,
  options,
  /** Workers are processes, not threads. */
  processes: options.isolation !== 'thread',
  /** How many workers there are beside `options.workers`, in a pool that the loops share. */
  pooled: options.model === 'auto' ? options.workers + 1 : 0,
  /** The loop has a thread of its own, so it runs while a handler blocks. */
  asymmetric: options.model === 'amped' || options.model === 'seda',
}));

/** The names of the variants that pass `test`. */
export const namesOf = (test) => variants.filter(test).map(({ name }) => name);

/**
 * How test/http2/suite has a test file run over HTTP/2: options for every server, why a test does not apply, and the
 * variants that `eachModel` means.
 */
export const overrides = { options: {}, skips: {}, models: Object.keys(table) };

function withSkips(t) {
  const test = t.test.bind(t);
  const { skips } = overrides;
  if (Object.keys(skips).length === 0) return t;
  t.test = (name, ...rest) => (name in skips ? test(name, { skip: skips[name] }) : test(name, ...rest));
  return t;
}

/** Runs `block(t, variant)` as a subtest for each of the named variants that PENTALOOP_MODELS leaves in. */
export function underModels(t, names, block) {
  const selected = variants.filter(({ name }) => names.includes(name) && chosen.includes(name));
  if (selected.length === 0) t.pass('PENTALOOP_MODELS leaves nothing to run', { skip: true });
  return Promise.all(selected.map((variant) => t.test(variant.name, async (t) => block(withSkips(t), variant))));
}

/** Runs `block(t, variant)` as a subtest under every model. `PENTALOOP_MODELS=sped,mp` narrows that. */
export function eachModel(t, block) {
  return underModels(t, overrides.models, block);
}
