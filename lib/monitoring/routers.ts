// Finds the router behind a listener or an exported app, and lists its routes. That is done once, so no request pays.
import { type Callable, closureOf, instancesOf } from './inspect.js';
import { isInspectable, memberOf, mentionsIn, textOf } from './mentions.js';

export interface Handled {
  /** Empty for any. */
  method: string;
  /** In the router's own syntax. Undefined for middleware, and for a route that is a regular expression. */
  pattern?: string;
  handlers: Callable[];
}

interface ExpressLayer {
  handle: Callable;
  route?: { path: unknown; stack: { method?: string; handle: Callable }[] };
  /** Express 5 has the first, and Express 4 the others. */
  rawPath?: unknown;
  regexp?: RegExp;
  keys?: { name: string | number }[];
  slash?: boolean;
}
interface KoaLayer {
  path: unknown;
  methods: string[];
  stack: Callable[];
}

/** How many values are looked at on the way from a listener to its router. */
const MOST_STEPS = 48;
/** Hono's `fetch` does not show its app, so the heap is searched for that, unless the pause would be felt. */
const MOST_SEARCHED_BYTES = 64 * 1024 * 1024;

const isFunction = (value: unknown): value is Callable => typeof value === 'function' && isInspectable(value);
const listIn = <Item>(holder: unknown, name: string): Item[] | undefined => {
  const list = memberOf(holder, name);
  return Array.isArray(list) ? (list as Item[]) : undefined;
};
const pathsOf = (path: unknown): (string | undefined)[] =>
  [path].flat(Infinity).map((each) => (typeof each === 'string' ? each : undefined));
const joined = (base: string | undefined, path: string | undefined): string | undefined =>
  base === undefined || path === undefined ? undefined : base.replace(/\/$/, '') + (path === '/' && base ? '' : path);

/** The values of the outer variables that a function names. */
function usedBy(fn: Callable): unknown[] {
  const closure = closureOf(fn);
  if (!closure || 'target' in closure) return closure ? [closure.self, closure.target] : [];
  return mentionsIn(fn).flatMap(([name, member]) => {
    const value = closure.scopes.find((scope) => name in scope)?.[name];
    return member ? [value, memberOf(value, member)] : [value];
  });
}

/** Express 4 keeps only the regular expression that it has made of the path. */
function mountsOf({ rawPath, regexp, keys = [], slash }: ExpressLayer): (string | undefined)[] {
  if (!regexp) return slash ? [''] : pathsOf(rawPath);
  let next = 0;
  return regexp.source.split(/\|(?=\^)/).map((source) => {
    const path = /^\^(.*)\\\/\?\(\?=\\\/\|\$\)$/
      .exec(source)?.[1]
      .replace(/\(\?:\\\/\((?:[^()]|\([^()]*\))*\)\)/g, () => `/:${keys.at(next++)?.name}`)
      .replace(/\\(?=\W)/g, '');
    return path !== undefined && /^[\w/:.~@-]*$/.test(path) ? path : undefined;
  });
}

function layersOf(app: unknown): ExpressLayer[] | undefined {
  if (!isFunction(app) || !isFunction(memberOf(app, 'handle'))) return undefined;
  // Express 4 throws if it is asked for `router`, and Express 5 has a getter there.
  const isApp = isFunction(memberOf(app, 'defaultConfiguration'));
  const router: unknown = isApp ? Reflect.get(app, 'lazyrouter' in app ? '_router' : 'router') : app;
  return listIn<ExpressLayer>(router, 'stack');
}

function ofExpress(layers: ExpressLayer[], base: string | undefined, above: unknown[] = []): Handled[] {
  if (above.includes(layers)) return [];
  return layers.flatMap((layer): Handled[] => {
    const { route, handle } = layer;
    if (typeof route === 'object') {
      const methods = [...new Set(route.stack.map(({ method }) => method))];
      return pathsOf(route.path).flatMap((path) =>
        methods.map((method) => ({
          method: method?.toUpperCase() ?? '',
          pattern: joined(base, path),
          handlers: route.stack.filter((each) => each.method === method).map((each) => each.handle),
        })),
      );
    }
    const inner = handle.name === 'mounted_app' ? usedBy(handle).map(layersOf).find(Boolean) : layersOf(handle);
    return mountsOf(layer).flatMap((mount) => {
      const path = joined(base, mount);
      if (inner) return ofExpress(inner, path, [...above, layers]);
      return { method: '', pattern: mount && mount !== '/' ? path : undefined, handlers: [handle] };
    });
  });
}

function ofKoa(middleware: Callable[]): Handled[] {
  return middleware.flatMap((handler) => {
    const layers = listIn<KoaLayer>(memberOf(handler, 'router'), 'stack') ?? [];
    const routes = layers.flatMap(({ path, methods, stack: handlers }) =>
      methods.length === 0
        ? { method: '', handlers }
        : methods.flatMap((method) => pathsOf(path).map((pattern) => ({ method, pattern, handlers }))),
    );
    return layers.length > 0 ? routes : { method: '', handlers: [handler] };
  });
}

/** Those of Hono, or of Fastify's router. Hono lists its middleware as routes for all methods. */
function ofList(routes: { method: string; path: string; handler: Callable; store?: unknown }[]): Handled[] {
  return routes.map(({ method, path, handler, store }) => ({
    method: method === 'ALL' ? '' : method,
    pattern: method === 'ALL' && path.endsWith('*') ? undefined : path,
    handlers: [(memberOf(store, 'handler') as Callable | undefined) ?? handler],
  }));
}

function honoOf(fetch: Callable): unknown {
  const closure = textOf(fetch).includes('#dispatch(') ? closureOf(fetch) : undefined;
  if (!closure || 'target' in closure || process.memoryUsage().heapUsed > MOST_SEARCHED_BYTES) return undefined;
  const base = closure.scopes.map((scope) => memberOf(scope.Hono ?? scope._Hono, 'prototype')).find(isInspectable);
  return base && instancesOf(base).find((each) => memberOf(each, 'fetch') === fetch);
}

function recognise(value: unknown): Handled[] | undefined {
  const layers = layersOf(value);
  if (layers) return ofExpress(layers, '');
  const routes = listIn<Parameters<typeof ofList>[0][number]>(value, 'routes');
  if (routes && (memberOf(value, 'getPath') ?? memberOf(value, 'lookup'))) return ofList(routes);
  const koa = Array.isArray(value) ? (value as unknown[]) : listIn(value, 'middleware');
  if (koa?.every(isFunction) && koa.some((each) => listIn(memberOf(each, 'router'), 'stack'))) return ofKoa(koa);
  const hono = isFunction(value) && honoOf(value);
  return hono ? recognise(hono) : undefined;
}

/** Where a value that is no router may lead to one. */
function leadsOf(value: unknown): unknown[] {
  if (isFunction(value)) return usedBy(value);
  if (Array.isArray(value)) return value.slice(0, MOST_STEPS).filter(isFunction);
  const listeners = memberOf(memberOf(value, '_events'), 'request');
  return [listeners, ...['routing', 'listener', 'fetch', 'http'].map((name) => memberOf(value, name))];
}

/** `start` is a server, a listener or an app. Without a router, its listeners are all that is known. */
export function routesBehind(start: unknown): Handled[] {
  const queue = new Set([start]);
  let steps = 0;
  for (const value of queue) {
    const routes = recognise(value);
    if (routes) return routes;
    if (++steps > MOST_STEPS) break;
    for (const lead of leadsOf(value)) if (isInspectable(lead)) queue.add(lead);
  }
  return [{ method: '', handlers: (isFunction(start) ? [start] : leadsOf(start).flat()).filter(isFunction) }];
}
