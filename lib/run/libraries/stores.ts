// A store in the memory of another copy calls the one in the first.
import { isStart } from '../once/cause.js';
import { type Name, nameOf, sayUnpaired } from './names.js';
import { noteShared, say } from './notes.js';
import { NOBODY, peers } from './peers.js';
import { portable } from './portable.js';
import { stage } from './stage.js';

const EMPTYING = ['clear', 'resetAll'];

export type Method = (this: object, ...args: unknown[]) => unknown;
export type Methods = Record<string, Method>;
export interface Class {
  new (...args: unknown[]): object;
  prototype: Methods;
}
type Callback = (error: unknown, value?: unknown) => void;

/** How one of a library's classes is called from afar. */
export interface StoreKind<Store> {
  library: string;
  /** Those that this version lacks are passed over. */
  methods: string[];
  /** Where among its arguments a method takes a callback. Without this, it returns a promise. */
  callbackAt?(method: string): number;
  /** In the copy that calls: the arguments as they can be sent. */
  pack?(store: Store, method: string, args: unknown[]): unknown[];
  /** In the first copy: makes the call by `run`, and returns what can be sent. */
  serve?(store: Store, method: string, args: unknown[], run: (args: unknown[]) => Promise<unknown>): Promise<unknown>;
  /** In the copy that calls: the result. */
  unpack?(store: Store, method: string, sent: unknown): unknown;
}

/** Changes the methods on `prototype`. Returns what shares one store that has them, and gives its name. */
export function shareStores<Store extends object>(
  prototype: Methods,
  kind: StoreKind<Store>,
): (store: Store, ...settings: unknown[]) => Name | undefined {
  const names = new WeakMap<object, Name | undefined>();
  const originals = new Map(kind.methods.flatMap((method) => (prototype[method] ? [[method, prototype[method]]] : [])));
  if (originals.size === 0) throw new TypeError('The store has none of its methods');

  const runHere = (store: Store, method: string, args: unknown[]): Promise<unknown> =>
    new Promise((resolve, reject) => {
      const original = originals.get(method) as Method;
      if (!kind.callbackAt) return resolve(original.apply(store, args));
      const callback: Callback = (error, value) => (error ? reject(error) : resolve(value));
      original.apply(store, Object.assign([...args], { [kind.callbackAt(method)]: callback }));
    });

  const runThere = async (store: Store, name: Name, method: string, args: unknown[]): Promise<unknown> => {
    const sent = await peers.ask(0, name.id, method, kind.pack?.(store, method, args) ?? args);
    if (sent !== NOBODY) return kind.unpack ? kind.unpack(store, method, sent) : sent;
    sayUnpaired(name);
    return runHere(store, method, args);
  };

  for (const [method, original] of peers.isFirst ? [] : originals) {
    prototype[method] = function (...args): unknown {
      const name = names.get(this);
      // A start may go on after the program listens.
      if (!name || !stage.hasStarted || (EMPTYING.includes(method) && isStart())) return original.apply(this, args);
      if (!kind.callbackAt) return runThere(this as Store, name, method, args);
      const [callback] = args.splice(kind.callbackAt(method), 1, undefined) as (Callback | undefined)[];
      // Outside the promise, so that what the callback throws is an uncaught exception.
      const call = (...outcome: Parameters<Callback>): void => callback && process.nextTick(callback, ...outcome);
      runThere(this as Store, name, method, args).then((value) => call(null, value), call);
      return undefined;
    };
  }

  return (store, ...settings) => {
    if (names.has(store)) return names.get(store);
    const name = nameOf(kind.library, ...settings);
    names.set(store, name);
    if (!name || !peers.isFirst) return name;
    noteShared(kind.library);
    peers.on(name.id, (_from, method: string, args: unknown[]) => {
      const run = (given: unknown[]): Promise<unknown> => runHere(store, method, given);
      return kind.serve ? kind.serve(store, method, args, run) : run(args);
    });
    return name;
  };
}

/** A class that is `Base` in all else, and tells of each instance. */
export function onNew<Instance>(Base: Class, made: (instance: Instance, args: unknown[]) => unknown): Class {
  return new Proxy(Base, {
    construct(target, args, newTarget): object {
      const instance = Reflect.construct(target, args, newTarget) as object;
      made(instance as Instance, args);
      return instance;
    },
  });
}

/** A function that is `original` in all else, and whose arguments go through `change`. */
export function onCall<Callable extends object>(original: Callable, change: (args: unknown[]) => unknown[]): Callable {
  return new Proxy(original, { apply: (target, self, args) => Reflect.apply(target as Method, self, change(args)) });
}

/** For a store that keeps a session's very objects, and not their JSON. */
export function portableSession(library: string, session: unknown): unknown {
  return portable(session, (what) =>
    say(`a session of ${library} holds ${what}, of which only data reaches another copy`),
  );
}
