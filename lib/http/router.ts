import { METHODS } from 'node:http';
import type FindMyWay from 'find-my-way';
import type { NativeRoute } from '../bridge/engine.js';
import { Request, type Params } from '../request/request.js';
import { invalidApp } from '../runtime/check-app.js';
import type { App, Handler } from '../types/app.js';
import { Directory, isDirRoute } from './file-target.js';
import { FileReply, isChunk, type Prepared, prepareReply } from './reply.js';

/** A larger fixed reply is sent from JavaScript, within a credit. */
const MAX_NATIVE_BYTES = 256 * 1024;
const ANY = '';

/** A function, or a fixed reply. */
type Route = Handler | Prepared;
type ByMethod = Map<string, Route>;
type Patterns = FindMyWay.Instance<FindMyWay.HTTPVersion.V1>;

function parseKey(key: string): [method: string, path: string] {
  const [, method = ANY, path] = /^(?:([A-Z-]+) +)?(\/[!-~]*)$/.exec(key) ?? [];
  if (path === undefined || path.includes('?') || (method !== ANY && !METHODS.includes(method))) {
    throw invalidApp(`The route "${key}" must look like "GET /path" or "/path", with the path in URL encoding`);
  }
  return [method, path];
}

/** As a handler, a route of files comes after `before`, which may be what guards it. */
function handlerOf(reply: FileReply): Handler {
  return () => reply as object;
}

function prepareRoute(key: string, value: unknown): Route {
  if (typeof value === 'function') return value as Handler;
  if (isDirRoute(value)) {
    const directory = new Directory(key, value);
    return handlerOf(new FileReply(directory.head, directory));
  }
  try {
    const reply = prepareReply(value);
    if (reply instanceof FileReply) return handlerOf(reply);
    if (reply.body === undefined || isChunk(reply.body)) return reply;
  } catch (cause) {
    throw invalidApp(`The route "${key}" is neither a function nor a reply: ${(cause as Error).message}`, cause);
  }
  throw invalidApp(`The route "${key}" is fixed, so its body cannot be a stream. Make it a function`);
}

/** Finds a request's route. Plain paths are looked up directly, and only patterns go to the routing library. */
export class Router {
  private readonly exact = new Map<string, ByMethod>();
  private readonly methods = new Set<string>();
  private patterns: Patterns | undefined;

  constructor(routes: NonNullable<App['routes']>) {
    const byPath = new Map<string, ByMethod>();
    for (const [key, value] of Object.entries(routes)) {
      const [method, path] = parseKey(key);
      const byMethod = byPath.get(path) ?? new Map<string, Route>();
      byPath.set(path, byMethod.set(method, prepareRoute(key, value)));
      this.methods.add(method);
    }
    if (this.methods.has('GET')) this.methods.add('HEAD');
    for (const [path, byMethod] of byPath) {
      const get = byMethod.get('GET');
      if (get && !byMethod.has('HEAD')) byMethod.set('HEAD', get);
      if (/\/:|\*/.test(path)) this.addPattern(path, byMethod);
      else this.exact.set(path, byMethod);
    }
  }

  get empty(): boolean {
    return this.methods.size === 0;
  }

  /** Also sets the request's `params`. */
  find(request: Request, method = request.method): Route | undefined {
    const byMethod = this.exact.get(request.path);
    const route = byMethod && (byMethod.get(method) ?? byMethod.get(ANY));
    if (route || !this.patterns) return route;
    const found = this.patterns.find(method as FindMyWay.HTTPMethod, request.path);
    if (!found) return undefined;
    if (method === request.method) Request.setParams(request, { ...found.params } as Params);
    return found.store as Route;
  }

  /** The methods that have a route for the request's path. */
  allowed(request: Request): string[] {
    return [...this.methods].filter((method) => method !== ANY && this.find(request, method));
  }

  /** The fixed routes that the loop can answer by itself. */
  nativeRoutes(): NativeRoute[] {
    return [...this.exact].flatMap(([path, byMethod]) =>
      [...byMethod].flatMap(([method, route]) => {
        // The loop does not know which methods a route for any must leave to others.
        if (typeof route === 'function' || route.head.flags !== 0 || (method === ANY && byMethod.size > 1)) return [];
        const body = Buffer.from((route.body ?? '') as string);
        const { status, text } = route.head;
        const native = { method, path, status, type: route.type, headers: Buffer.from(text, 'latin1'), body };
        return body.length > MAX_NATIVE_BYTES ? [] : [native];
      }),
    );
  }

  private addPattern(path: string, byMethod: ByMethod): void {
    // eslint-disable-next-line @typescript-eslint/no-require-imports -- loaded only by apps that need it
    this.patterns ??= (require('find-my-way') as typeof FindMyWay)({ maxParamLength: Infinity });
    // By itself, the library lets a parameter match an empty segment.
    const pattern = path.replace(/\/:\w+(?=\/|$)/g, '$&([\\s\\S]+)');
    try {
      for (const [method, route] of byMethod) {
        const methods = method === ANY ? METHODS.filter((other) => !byMethod.has(other)) : [method];
        this.patterns.on(methods as FindMyWay.HTTPMethod[], pattern, () => {}, route);
      }
    } catch (cause) {
      throw invalidApp(`The route "${path}" cannot be used: ${(cause as Error).message}`, cause);
    }
  }
}
