import { METHODS } from 'node:http';
import type { NativeRoute } from '../bridge/engine.js';
import { routes } from '../bridge/routes.js';
import { report } from '../report.js';
import { Request, type Params } from '../runtime/request/request.js';
import { checkMembers, invalidApp } from '../runtime/check-app.js';
import type { App, Handler } from '../types/app.js';
import { describe, isChunk, isObject } from '../values.js';
import type { Compressor } from './compressor.js';
import { Directory, isDirRoute } from './file-target.js';
import { fileReply, type Prepared, prepareReply } from './reply.js';

/** A larger fixed reply is sent from JavaScript, within a credit. */
const MAX_NATIVE_BYTES = 256 * 1024;
const ANY = '';

export interface Route {
  /** A function, or a reply that has been checked ahead. */
  answer: Handler | Prepared;
  skipBefore: boolean;
}

function parseKey(key: string): [method: string, path: string] {
  const [, method = ANY, path] = /^(?:([A-Z-]+) +)?(\/[!-~]*)$/.exec(key) ?? [];
  if (path === undefined || path.includes('?') || (method !== ANY && !METHODS.includes(method))) {
    throw invalidApp(`The route "${key}" must look like "GET /path" or "/path", with the path in URL encoding`);
  }
  if (path.slice(0, -1).includes('*')) throw invalidApp(`The route "${key}" cannot be used: a * must come last`);
  return [method, path];
}

function prepareAnswer(key: string, value: unknown): Route['answer'] {
  if (typeof value === 'function') return value as Handler;
  if (isObject(value) && 'handle' in value) {
    checkMembers(value, `routes["${key}"].`, ['handle'], []);
    if (value.handle) return value.handle as Handler;
  }
  if (isDirRoute(value)) {
    const directory = new Directory(key, value);
    return fileReply(directory.head, directory);
  }
  try {
    const reply = prepareReply(value);
    if (reply.body === undefined || isChunk(reply.body)) return reply;
  } catch (cause) {
    throw invalidApp(`The route "${key}" is neither a function nor a reply: ${(cause as Error).message}`, cause);
  }
  throw invalidApp(`The route "${key}" is fixed, so its body cannot be a stream or have trailers. Make it a function`);
}

function prepareRoute(key: string, value: unknown): Route {
  if (!isObject(value) || !('skipBefore' in value)) return { answer: prepareAnswer(key, value), skipBefore: false };
  const { skipBefore = false, ...rest } = value;
  if (typeof skipBefore === 'boolean') return { answer: prepareAnswer(key, rest), skipBefore };
  throw invalidApp(`The route "${key}" needs true or false for skipBefore, not ${describe(skipBefore)}`);
}

function nativeReply(route: Route['answer']): NativeRoute['fixed'] {
  if (typeof route === 'function' || route.file || route.head.flags !== 0) return undefined;
  const body = Buffer.from((route.body ?? '') as string);
  const { status, text } = route.head;
  return body.length > MAX_NATIVE_BYTES
    ? undefined
    : { status, type: route.type, headers: Buffer.from(text, 'latin1'), body };
}

/** Takes a route's parameters out of a path that the loop has matched with it. */
class Pattern {
  /** For each parameter, its name and how many literal characters come before it. */
  private readonly steps: { name: string; skip: number }[] = [];

  constructor(path: string) {
    // As in native/codec/routes.cc. A colon that was escaped stays so, and is not special.
    const parts = path.split(/(?<=\/):(\w+)(?=\/|$)|(\*)$/);
    for (let at = 0; at + 1 < parts.length; at += 3) {
      const skip = routes.canonicalPath(`/${parts[at]}`).length - 1;
      // As a key, the name is interned, which keeps a store under it fast.
      const [name] = Object.keys({ [parts[at + 1] ?? '*']: 0 });
      this.steps.push({ name, skip });
    }
  }

  get plain(): boolean {
    return this.steps.length === 0;
  }

  /** Undefined if one cannot be decoded. */
  paramsOf(path: string): Params | undefined {
    const params: Params = {};
    let end = 0;
    for (const { name, skip } of this.steps) {
      const start = end + skip;
      end = name === '*' ? -1 : path.indexOf('/', start);
      const value = end < 0 ? path.slice(start) : path.slice(start, end);
      try {
        params[name] = value.includes('%') ? decodeURIComponent(value) : value;
      } catch {
        return undefined;
      }
    }
    return params;
  }
}

/** Gives a request the route that the loop has found for it. */
export class Router {
  private readonly entries: { route: Route; pattern: Pattern; native: NativeRoute }[] = [];
  private readonly methods = new Set<string>();
  private readonly table = routes.createRouteTable();
  private readonly tableVersion: number;

  /** One worker `warns` for all. */
  constructor(given: NonNullable<App['routes']>, warns: boolean, compressor?: Compressor) {
    const keys = Object.keys(given);
    for (const key of keys) {
      const [method, path] = parseKey(key);
      const [route, pattern] = [prepareRoute(key, given[key]), new Pattern(path)];
      const twin = this.table.add(method, path);
      if (twin >= 0) throw invalidApp(`The route "${key}" cannot be used: "${keys[twin]}" matches the same requests`);
      const [, odd] = /\/(:\w+[^\w/][^/]*)/.exec(path) ?? [];
      if (odd && warns) report('in the route "%s", "%s" is no :name, and matches only itself', key, odd);
      const compressed = typeof route.answer === 'object' ? compressor?.adopt(route.answer) : undefined;
      const fixed = pattern.plain && !compressed ? nativeReply(route.answer) : undefined;
      if (compressed) route.answer = compressed;
      this.entries.push({ route, pattern, native: { method, path, fixed, skipBefore: route.skipBefore } });
      this.methods.add(method);
    }
    if (this.methods.has('GET')) this.methods.add('HEAD');
    this.tableVersion = this.table.tableVersion();
  }

  get empty(): boolean {
    return this.entries.length === 0;
  }

  /** For the loop, in the order of their numbers. It cannot run `before`, so it gets no reply that is `guarded`. */
  nativeRoutes(guarded: boolean): NativeRoute[] {
    return this.entries.map(({ route, native }) =>
      guarded && !route.skipBefore ? { ...native, fixed: undefined } : native,
    );
  }

  /** Also sets the request's `params`. During a reload, the loop's `number` can be from another `tableVersion` of the app. */
  find(request: Request, number: number, tableVersion: number): Route | undefined {
    if (tableVersion !== this.tableVersion) number = this.table.find(request.method, request.path);
    if (number < 0) return undefined;
    const { route, pattern } = this.entries[number];
    if (pattern.plain) return route;
    const params = pattern.paramsOf(request.path);
    if (params) Request.setParams(request, params);
    return params && route;
  }

  /** The methods that have a route for the request's path. */
  allowed({ path }: Request): string[] {
    const matches = (method: string): unknown => this.entries[this.table.find(method, path)]?.pattern.paramsOf(path);
    return [...this.methods].filter((method) => method !== ANY && matches(method));
  }
}
