// What `run` does around each request. Node's own parser and server code do the rest.
import { AsyncResource, executionAsyncResource } from 'node:async_hooks';
import { IncomingMessage, ServerResponse } from 'node:http';
import { current } from './current.js';
import { tagBodiesCheaply } from './express-etag.js';
import { type NodeServer, type NodeSocket, symbolOf } from './node-internals.js';
import { giveHeaders } from './shortcut.js';

const kShapes = Symbol('pentaloop');
const kFirst = Symbol('first');
const kSecond = Symbol('second');

type Keyed = Record<symbol, unknown>;
type Initializer = (this: object, first: unknown, second: unknown) => void;

/** Those that come with `req` and `res`. */
export const REQUEST_EVENTS = ['request', 'checkContinue', 'checkExpectation'];

/** By server: what is asked of each request whether it leaves this copy. */
export const offloaders = new WeakMap<NodeServer, (req: IncomingMessage) => boolean>();

/** The server's listeners do not hear an event that `takes` returns true for. */
export function interceptEvents(server: NodeServer, takes: (event: string, ...args: unknown[]) => boolean): void {
  const own = Object.hasOwn(server, 'emit') ? server.emit : undefined;
  function emit(this: NodeServer, ...args: Parameters<typeof takes>): boolean {
    // Tracers patch the prototype's, also later.
    return takes(...args) || Reflect.apply(own ?? (Object.getPrototypeOf(this) as NodeServer).emit, this, args);
  }
  Object.defineProperty(server, 'emit', { value: emit, writable: true, configurable: true });
}

function constructorOf(base: object, prototype: object, loose: boolean): Initializer {
  function Made(this: Keyed, first: unknown, second: unknown): void {
    (base as Initializer).call(this, first, second);
    if (!loose) return;
    // V8 keeps an object as a dictionary once it has lost a property other than its last.
    this[kFirst] = this[kSecond] = 0;
    delete this[kSecond];
    delete this[kFirst];
  }
  Made.prototype = prototype;
  // V8 sizes an object by its constructor and that one's parents. One that is too small becomes a dictionary.
  Object.setPrototypeOf(Made, base);
  return Made as Initializer;
}

/**
 * Express gives each `req` and `res` another prototype. From then on V8 makes a new hidden class for every property
 * that is added to that object, and no cache ever hits: most of an Express request's time goes there. So where the app
 * is the server's only listener, the objects are born with its prototypes. Where prototypes change all the same, as
 * under a mounted app, the objects are made as dictionaries, whose hidden classes V8 does share.
 */
export class Shapes {
  private readonly keys: [request: symbol, response: symbol] | undefined;
  private app: { request: object; response: object } | undefined;
  private expected: object = ServerResponse.prototype;
  private loose = false;

  constructor(private readonly server: NodeServer & Keyed) {
    const [request, response] = ['IncomingMessage', 'ServerResponse'].map((name) => symbolOf(server, name));
    // A program that has classes of its own keeps them.
    if (!request || !response || server[request] !== IncomingMessage || server[response] !== ServerResponse) return;
    this.keys = [request, response];
    Object.defineProperty(server, kShapes, { value: this });
    // This event comes before the listener is added.
    server.on('newListener', () => process.nextTick(() => this.update()));
    this.update();
  }

  static of(server: NodeServer): Shapes {
    const keyed = server as NodeServer & Keyed;
    return (keyed[kShapes] as Shapes | undefined) ?? new Shapes(keyed);
  }

  /** Looks at who listens. Others than the app must get the objects that Node would give them. */
  private update(): void {
    const { server } = this;
    const [first, ...others] = server.listeners('request') as { request?: unknown; response?: unknown }[];
    const alone =
      others.length + server.listenerCount('checkContinue') + server.listenerCount('checkExpectation') === 0;
    const isApp = alone && first?.request instanceof IncomingMessage && first.response instanceof ServerResponse;
    const app = isApp ? (first as Shapes['app']) : undefined;
    if (app === this.app) return;
    this.app = app;
    if (app) tagBodiesCheaply(app);
    this.install();
  }

  /** A program's own class may have its own idea of `headers`. */
  prepare(req: IncomingMessage): void {
    giveHeaders(req, this.keys !== undefined);
  }

  see(res: ServerResponse): void {
    if (this.loose || Object.getPrototypeOf(res) === this.expected) return;
    this.loose = true;
    this.install();
  }

  /** An `upgrade` listener is not the app. */
  restore(req: IncomingMessage): void {
    if (this.app && this.keys) Object.setPrototypeOf(req, IncomingMessage.prototype);
  }

  private install(): void {
    const { server, keys, app, loose } = this;
    if (!keys) return;
    this.expected = app?.response ?? ServerResponse.prototype;
    server[keys[0]] = constructorOf(IncomingMessage, app?.request ?? IncomingMessage.prototype, loose);
    server[keys[1]] = constructorOf(ServerResponse, this.expected, loose);
  }
}

export function onReply(server: NodeServer, res: ServerResponse): void {
  current.routes?.onReply(res.req);
  ((server as NodeServer & Keyed)[kShapes] as Shapes | undefined)?.see(res);
}

/**
 * Up to Node 22, AsyncLocalStorage keeps its stores on the resource that is running, and one parser serves all requests
 * of a connection. Returns a function that puts them back as they were at the first, so that what enterWith() left
 * does not reach the next client of a proxy.
 */
function storeKeeper(): () => void {
  let initial: Keyed | undefined;
  return () => {
    const resource = executionAsyncResource() as Keyed & object;
    // The shortcut makes a new one for each request.
    if (resource instanceof AsyncResource) return;
    initial ??= { ...resource };
    for (const key of Object.getOwnPropertySymbols(resource)) {
      if (key.description === 'kResourceStore') resource[key] = initial[key];
    }
  };
}

/** Call it once node:http has taken the socket. `handOver` is called before an `upgrade` or a `connect` event. */
export function watchRequests(socket: NodeSocket, shapes: Shapes, handOver: () => void): void {
  const { parser } = socket;
  if (!parser) return;
  const { onIncoming } = parser;
  const resetStores = storeKeeper();
  const leaves = offloaders.get(socket.server);
  parser.onIncoming = (req, keepAlive) => {
    resetStores();
    shapes.prepare(req);
    if (!leaves?.(req)) current.request = req;
    try {
      const { through } = current;
      const result = through
        ? through(req.method ?? '', req.url ?? '', onIncoming, req, keepAlive)
        : onIncoming(req, keepAlive);
      if ((req as IncomingMessage & { upgrade: boolean }).upgrade) {
        shapes.restore(req);
        handOver();
      }
      return result;
    } finally {
      current.request = undefined;
      current.routes?.onCalled();
    }
  };
}
