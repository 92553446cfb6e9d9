// koa-session keeps a session in its cookie, which Koa's keys sign, or in a store that the program has written.
import { randomUUID } from 'node:crypto';
import { setImmediate } from '../../timers.js';
import { noteShared, say } from './notes.js';
import { peers } from './peers.js';
import { sharedSecret } from './secrets.js';
import { type Class, type Methods, onCall, portableSession, shareStores } from './stores.js';

const LIBRARY = 'koa-session';
const METHODS = ['get', 'set', 'destroy'];

interface Options {
  key?: string;
  store?: Methods;
  ContextStore?: unknown;
}

export function shareKeys(Application: Class): unknown {
  const { callback } = Application.prototype;
  Application.prototype.callback = function (this: { keys?: unknown }): unknown {
    if (this.keys) this.keys = sharedSecret('koa', this.keys);
    return callback.call(this);
  };
  return Application;
}

/** Only a store in memory answers within one turn of the event loop. */
async function isInMemory(store: Methods): Promise<boolean> {
  try {
    const answered = Promise.resolve(store.get(randomUUID(), 0, { rolling: false })).then(() => true);
    if (await Promise.race([answered, new Promise((resolve) => setImmediate(resolve))])) return true;
  } catch {
    // It needs a request's `ctx`, which cannot go to another copy.
  }
  say(`the store of ${LIBRARY} is taken for one in a database, so each copy calls it by itself`);
  return false;
}

function shareStore(options: Options): void {
  const { store, key, ContextStore } = options;
  if (ContextStore) return say(`the ContextStore of ${LIBRARY} runs in each copy, so it must keep nothing in memory`);
  if (!store) return noteShared(LIBRARY);
  const shared: Methods = Object.fromEntries(METHODS.map((name) => [name, store[name].bind(store)]));
  shareStores(shared, {
    library: LIBRARY,
    methods: METHODS,
    pack: (_store, _method, args) =>
      // The last has the request's `ctx`.
      portableSession(LIBRARY, [...args.slice(0, -1), { ...(args.at(-1) as object), ctx: undefined }]) as unknown[],
    serve: async (_store, _method, args, run) => portableSession(LIBRARY, await run(args)),
  })(shared, key);
  if (peers.isFirst) return;
  let chosen: Promise<Methods> | undefined;
  const choose = (): Promise<Methods> => (chosen ??= isInMemory(store).then((is) => (is ? shared : store)));
  const methods = METHODS.map((name) => [name, async (...args: unknown[]) => (await choose())[name](...args)]);
  options.store = Object.fromEntries(methods) as Methods;
}

export function shareSessions(exports: { SessionOptions?: Methods }): unknown {
  const { SessionOptions } = exports;
  if (!SessionOptions) {
    // Version 6 exports one function, which takes the options and the app in either order.
    return onCall(exports, (args) => (shareStore(args.find((arg) => arg && !('use' in Object(arg))) ?? {}), args));
  }
  // The function of an ES module cannot be replaced, but it hands its options to this schema, and then uses them.
  const { parse } = SessionOptions;
  SessionOptions.parse = function (options, ...rest): unknown {
    const parsed = parse.call(this, options, ...rest);
    shareStore(options as Options);
    return parsed;
  };
  return exports;
}
