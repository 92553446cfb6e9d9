// Turns an app that was written for another server into one with an `http` handler.
import type { Server } from 'node:http';
import { Server as NetServer } from 'node:net';
import type { LoopManifest } from '../bridge/engine.js';
import { report } from '../report.js';
import type { App, Listener } from '../types/app.js';
import { isObject } from '../values.js';
import type * as FetchAdapter from './fetch.js';
import { checksContinue, listenerHandler } from './listener.js';
import { type TakeOver, takeOver } from './take-over.js';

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
const UNHEARD = ['connection', 'secureConnection', 'clientError', 'checkExpectation'];

function listenerOf(server: Server): Listener {
  const listener: Listener = (req, res) => server.emit('request', req, res);
  servers.set(listener, server);
  return listener;
}

function fromFastify(fastify: Fastify): App {
  return { init: () => fastify.ready(), dispose: () => fastify.close(), listener: listenerOf(fastify.server) };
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
  return foreign && has('fetch') ? { fetch: (value.fetch as NonNullable<App['fetch']>).bind(value) } : undefined;
}

/** `ownWorker` says that the thread's globals are pentaloop's to change. */
export function adapt(app: App, data: unknown, ownWorker: boolean): App {
  const { fetch, listener } = app;
  if (!fetch && !listener) return app;
  const adapted = { ...app };
  if (listener) adapted.http = listenerHandler(listener, adapted, servers.get(listener));
  if (fetch) {
    // eslint-disable-next-line @typescript-eslint/no-require-imports -- it loads all of fetch, which others do not need
    const { fetchHandler } = require('./fetch.js') as typeof FetchAdapter;
    adapted.http = fetchHandler(fetch.bind(adapted), data, ownWorker && app.replaceGlobals !== false);
  }
  return adapted;
}

/** What a listener needs of the loop, which holds from then on. */
export function settleNeeds({ listener }: App): LoopManifest['listener'] {
  if (!listener) return undefined;
  const server = servers.get(listener);
  if (!server?.listenerCount('checkContinue')) return { checksContinue: false };
  checksContinue.add(server);
  return { checksContinue: true };
}

/** Of an app that is a node:http server: what it needs for `upgrade` and `connect`. One worker `warns` for all. */
export function takeOverOf({ listener, init }: App, warns: boolean): TakeOver | undefined {
  const server = listener && servers.get(listener);
  if (!server) return undefined;
  // Node has a listener of its own for connections. Fastify has its own for errors, which answer as the loop does.
  const own = (event: string): number => Number(/onnection$/.test(event) || (event === 'clientError' && Boolean(init)));
  const unheard = UNHEARD.filter((event) => server.listenerCount(event) > own(event));
  if (warns && unheard.length > 0) {
    report(
      'under serve, the app gets no %s event for ordinary requests. Under `pentaloop run` it does',
      unheard.join(' or '),
    );
  }
  return takeOver(server);
}
