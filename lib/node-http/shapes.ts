// Keeps a server's `req`, `res` and sockets in the forms that V8 is quick with.
import { IncomingMessage, ServerResponse } from 'node:http';
import { Socket } from 'node:net';
import { tagBodiesCheaply } from './express-etag.js';
import { type NodeServer, symbolOf } from './node-internals.js';
import { giveHeaders } from './shortcut.js';

const kFirst = Symbol('first');
const kSecond = Symbol('second');
/** V8's kSlackTrackingCounterStart. */
const USES_TO_SIZE = 7;

type Keyed = Record<symbol, unknown>;
type Initializer = (this: object, first: unknown, second: unknown) => void;
type Class = new (...args: never[]) => object;

const byServer = new WeakMap<NodeServer, Shapes>();
const sized = new WeakSet<Class>();

/**
 * V8 sizes a class's objects for good at its seventh use, by the hidden classes that are alive then. If a full
 * collection has just freed them, as between the health checks of an idle server, all later objects are dictionaries,
 * and a request costs about 40% more. So call this while one object is alive and has its fields.
 */
function fixSize(type: Class, base: Class = type): void {
  if (sized.has(type)) return;
  sized.add(type);
  for (let use = 0; use < USES_TO_SIZE; use++) {
    try {
      Reflect.construct(base, [], type);
    } catch {
      // A response without a request gets this far, and no tracer hears of it.
    }
  }
}

/**
 * Taking over listen() leaves the server a dictionary, and Node reads a dozen of its fields for each request. V8 gives an
 * object its hidden class back when it is the prototype of one that is enumerated.
 */
function makeQuick(server: NodeServer): void {
  // eslint-disable-next-line @typescript-eslint/no-unused-vars -- no name is wanted
  for (const _ in Object.create(server)) break;
}

export const fixSocketSize = (type: Class): void => fixSize(type, Socket);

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
  private unsized: Class[] = [IncomingMessage, ServerResponse];

  constructor(private readonly server: NodeServer & Keyed) {
    makeQuick(server);
    const [request, response] = ['IncomingMessage', 'ServerResponse'].map((name) => symbolOf(server, name));
    // A program that has classes of its own keeps them.
    if (!request || !response || server[request] !== IncomingMessage || server[response] !== ServerResponse) return;
    this.keys = [request, response];
    // This event comes before the listener is added.
    server.on('newListener', () => process.nextTick(() => this.update()));
    this.update();
  }

  static of(server: NodeServer): Shapes {
    if (!byServer.has(server)) byServer.set(server, new Shapes(server as NodeServer & Keyed));
    return byServer.get(server) as Shapes;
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
    if (this.unsized.length > 0 && this.keys) for (const type of this.unsized.splice(0)) fixSize(type);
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
    this.unsized = keys.map((key) => server[key] as Class);
  }
}
