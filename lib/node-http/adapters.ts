// Turns an app that was written for another server into one with an `http` handler.
import type { Server } from 'node:http';
import { Server as NetServer } from 'node:net';
import type { LoopManifest } from '../bridge/engine.js';
import { report } from '../report.js';
import { MEMBERS } from '../runtime/check-app.js';
import type { Executor } from '../runtime/executor.js';
import type { App, Listener, TcpHandlers } from '../types/app.js';
import { isObject } from '../values.js';
import type * as FetchAdapter from '../http/fetch/handler.js';
import type * as Exported from './managed/exported.js';
import type * as Raw from './managed/raw-socket.js';
import { ManagedServer } from './managed/server.js';

/* eslint-disable @typescript-eslint/no-require-imports -- only a node:http listener needs them */
const exported = (): typeof Exported => require('./managed/exported.js') as typeof Exported;
const raw = (): typeof Raw => require('./managed/raw-socket.js') as typeof Raw;
/* eslint-enable */

interface Fastify {
  server: Server;
  ready(): PromiseLike<unknown>;
  close(): PromiseLike<unknown>;
}

/** One of node:http or node:https. The second is too slow to load for an `instanceof`. */
export function isHttpServer(value: unknown): value is Server {
  return value instanceof NetServer && 'requestTimeout' in value;
}

/** The server that a listener stands for. */
const servers = new WeakMap<Listener, Server>();
const managedOf = new WeakMap<App, ManagedServer>();
/** What these tell of happens in the loop. */
const UNHEARD = ['tlsClientError', 'keylog', 'newSession', 'resumeSession', 'OCSPRequest'];

function listenerOf(server: Server): Listener {
  const listener: Listener = (req, res) => server.emit('request', req, res);
  servers.set(listener, server);
  return listener;
}

function fromFastify(fastify: Fastify): App {
  return { init: () => fastify.ready(), dispose: () => fastify.close(), listener: listenerOf(fastify.server) };
}

/** An instance of the user's class keeps its other members to itself, and stays the `this` of its methods. */
function fromInstance(instance: Record<string, unknown>): App {
  const bound = (member: unknown): unknown => (typeof member === 'function' ? member.bind(instance) : member);
  return Object.fromEntries(MEMBERS.filter((name) => name in instance).map((name) => [name, bound(instance[name])]));
}

/** The app that a framework's own object stands for. Undefined for anything else. */
export function fromFramework(value: unknown): App | undefined {
  if (typeof value === 'function') return { listener: value as Listener };
  if (isHttpServer(value)) return { listener: listenerOf(value) };
  if (!isObject(value)) return undefined;
  const has = (name: string): boolean => typeof value[name] === 'function';
  if (has('ready') && has('routing') && isHttpServer(value.server)) return fromFastify(value as unknown as Fastify);
  if (has('callback') && Array.isArray(value.middleware)) return { listener: (value.callback as () => Listener)() };
  // Hono and its like have many other members, which are their own affair.
  const prototype: unknown = Object.getPrototypeOf(value);
  const foreign = Array.isArray(value.routes) || (prototype !== Object.prototype && prototype !== null);
  if (!foreign || !has('fetch')) return undefined;
  // itty-router answers every name with a function, but does not have it.
  if ('before' in value && has('before')) return fromInstance(value);
  return { fetch: (value.fetch as NonNullable<App['fetch']>).bind(value) };
}

/** `ownWorker` says that the thread's globals are pentaloop's to change. */
export function adapt(app: App, data: unknown, ownWorker: boolean): App {
  const { fetch, listener } = app;
  if (!fetch && !listener) return app;
  // An instance of a class has `before` and its other methods on its prototype.
  const adapted = Object.assign(Object.create(Object.getPrototypeOf(app) as object | null) as App, app);
  if (listener) {
    const [handler, managed] = exported().adaptListener(listener, adapted, servers.get(listener));
    adapted.http = handler;
    managedOf.set(adapted, managed);
  }
  if (fetch) {
    // eslint-disable-next-line @typescript-eslint/no-require-imports -- it loads all of fetch, which others do not need
    const { fetchHandler } = require('../http/fetch/handler.js') as typeof FetchAdapter;
    adapted.http = fetchHandler(fetch.bind(adapted), data, ownWorker && app.replaceGlobals !== false);
  }
  return adapted;
}

/** Has a listener's sockets follow the connections of that executor's loop. */
export function followConnections(app: App, executor: Executor): void {
  ManagedServer.receive(executor, managedOf.get(app));
}

/** What a listener needs of the loop, which holds from then on. One worker `warns` for all. */
export function settleNeeds(app: App, warns: boolean): LoopManifest['listener'] {
  const managed = managedOf.get(app);
  if (!managed) return undefined;
  const { server, tls } = managed.target;
  exported().settle(server);
  // Node has one listener of its own for each kind of connection, and one for a failed handshake.
  const own = ['connection', ...(tls ? ['secureConnection', 'tlsClientError'] : [])];
  const hears = (event: string): boolean => server.listenerCount(event) > Number(own.includes(event));
  managed.manners.loopContinues = !hears('checkContinue');
  const unheard = UNHEARD.filter(hears);
  if (warns && unheard.length > 0) {
    report('under serve, the app gets no %s event. Under `pentaloop run` it does', unheard.join(' or '));
  }
  return {
    checksContinue: hears('checkContinue'),
    checksExpectation: hears('checkExpectation'),
    hearsConnections: hears('connection') || hears('secureConnection'),
    hearsErrors: hears('clientError'),
  };
}

/** Of an app whose server listens for `upgrade` or `connect`. */
export function takeOverOf(app: App): { events: LoopManifest['takeOver']; handlers: TcpHandlers } | undefined {
  const managed = managedOf.get(app);
  const [upgrade, connect] = ['upgrade', 'connect'].map((event) =>
    Boolean(managed?.target.server.listenerCount(event)),
  );
  return managed && (upgrade || connect)
    ? { events: { upgrade, connect }, handlers: raw().rawHandlers(managed) }
    : undefined;
}
