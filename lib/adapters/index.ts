// Turns an app that was written for another server into one with an `http` handler.
import type { Server } from 'node:http';
import { Server as NetServer } from 'node:net';
import type { App, Listener } from '../types/app.js';
import { isObject } from '../values.js';
import type * as FetchAdapter from './fetch.js';
import { listenerHandler } from './listener.js';

interface Fastify {
  server: Server;
  ready(): PromiseLike<unknown>;
  close(): PromiseLike<unknown>;
}

/** One of node:http or node:https. The second is too slow to load for an `instanceof`. */
export function isHttpServer(value: unknown): value is Server {
  return value instanceof NetServer && 'requestTimeout' in value;
}

function listenerOf(server: Server): Listener {
  return (req, res) => server.emit('request', req, res);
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
  if (listener) adapted.http = listenerHandler(listener, adapted);
  if (fetch) {
    // eslint-disable-next-line @typescript-eslint/no-require-imports -- it loads all of fetch, which others do not need
    const { fetchHandler } = require('./fetch.js') as typeof FetchAdapter;
    adapted.http = fetchHandler(fetch.bind(adapted), data, ownWorker && app.replaceGlobals !== false);
  }
  return adapted;
}
