// The sessions of express-session, in its own store or in memorystore, and the secrets that sign them.
import { sharedSecret } from './secrets.js';
import { type Class, onCall, onNew, shareStores, type StoreKind } from './stores.js';

interface Store {
  /** An option of memorystore. */
  serializer?: Pick<JSON, 'parse' | 'stringify'>;
}
interface Session {
  cookie?: { maxAge?: unknown };
}
interface Options {
  store?: object;
  secret?: unknown;
}

const CALLBACK_AT: Record<string, number> = {
  all: 0,
  clear: 0,
  ids: 0,
  length: 0,
  get: 1,
  destroy: 1,
  set: 2,
  touch: 2,
};
const takesSession = (method: string): boolean => CALLBACK_AT[method] === 2;

/** A session travels as the text that the store keeps. */
const kindOf = (library: string): StoreKind<Store> => ({
  library,
  methods: Object.keys(CALLBACK_AT),
  callbackAt: (method) => CALLBACK_AT[method],
  pack: ({ serializer = JSON }, method, args) =>
    takesSession(method) ? [args[0], serializer.stringify(args[1]), (args[1] as Session).cookie?.maxAge] : args,
  async serve({ serializer = JSON }, method, args, run) {
    if (!takesSession(method))
      return run(args).then((got) => (got && method === 'get' ? serializer.stringify(got) : got));
    const session = serializer.parse(args[1] as string) as Session;
    // A getter that the text leaves out, from which memorystore takes the time to live.
    if (session.cookie) Object.defineProperty(session.cookie, 'maxAge', { value: args[2] });
    return run([args[0], session]);
  },
  unpack: ({ serializer = JSON }, method, sent) => (sent && method === 'get' ? serializer.parse(sent as string) : sent),
});

export function shareSessions(session: { MemoryStore: Class }): unknown {
  const share = shareStores(session.MemoryStore.prototype, kindOf('express-session'));
  const MemoryStore = (session.MemoryStore = onNew(session.MemoryStore, (store: Store) => share(store)));
  return onCall(session, ([given]) => {
    const options = (given ?? {}) as Options;
    const store = options.store || new MemoryStore();
    if (store instanceof MemoryStore) share(store);
    const secret = sharedSecret('express-session', options.secret);
    return [Object.create(options, { store: { value: store }, secret: { value: secret } })];
  });
}

export function shareMemorystore(create: (session: unknown) => Class): unknown {
  return (session: unknown): Class => {
    const MemoryStore = create(session);
    const share = shareStores(MemoryStore.prototype, kindOf('memorystore'));
    return onNew(MemoryStore, (store: Store) => share(store));
  };
}

/** express-session takes this secret if it has none. */
export function shareCookieSecret(cookieParser: object): unknown {
  return onCall(cookieParser, ([secret, ...rest]) => [sharedSecret('cookie-parser', secret), ...rest]);
}
