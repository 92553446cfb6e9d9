// The sessions of @fastify/session in its own store, which keeps the very objects, and the secret that signs them.
import { isDeepStrictEqual } from 'node:util';
import { portable } from './portable.js';
import { sharedSecret } from './secrets.js';
import { type Class, type Methods, onCall, portableSession, shareStores } from './stores.js';

const LIBRARY = '@fastify/session';
const CALLBACK_AT: Record<string, number> = { get: 1, destroy: 1, set: 2, compareAndSet: 3 };

type Session = Record<string, unknown>;
interface Options {
  store?: Methods;
  secret?: unknown;
  cookieName?: string;
}

const dataOf = (session: Session): unknown =>
  portableSession(LIBRARY, { ...Object.fromEntries(Object.entries(session)), cookie: portable(session.cookie) });

export function shareSessions(plugin: { MemoryStore: Class }): unknown {
  const { MemoryStore } = plugin;
  const { prototype } = MemoryStore;
  const share = shareStores<Methods>(prototype, {
    library: LIBRARY,
    methods: Object.keys(CALLBACK_AT),
    callbackAt: (method) => CALLBACK_AT[method],
    pack: (_store, method, args) =>
      args.map((arg, index) => (index > 0 && index === CALLBACK_AT[method] - 1 ? dataOf(arg as Session) : arg)),
    async serve(store, method, args, run) {
      if (method === 'get') return run(args).then((session) => session && dataOf(session as Session));
      if (method === 'destroy') return run(args);
      const session = args[CALLBACK_AT[method] - 1] as Session;
      // It calls back at once. What the other copy has not changed stays the object that it is here.
      store.get(args[0], (_error: unknown, kept: Session = {}) => {
        for (const [key, value] of Object.entries(kept)) {
          if (key !== 'cookie' && isDeepStrictEqual(portable(value), session[key])) session[key] = value;
        }
      });
      return run(args);
    },
  });
  const shared = onCall(plugin, ([fastify, given, next]) => {
    const options = given as Options;
    // Fastify calls a plugin later, so no line of the program tells two of them apart.
    const settings = [(fastify as { prefix: string }).prefix, options.cookieName];
    const store = options.store || (new MemoryStore() as Methods);
    // Stores for databases extend the same class.
    if (store.get === prototype.get) share(store, ...settings);
    return [fastify, { ...options, store, secret: sharedSecret(LIBRARY, options.secret, ...settings) }, next];
  });
  return Object.assign(shared, { default: shared, fastifySession: shared });
}
