// The request that the running timer, immediate or tick was given or closes over. Node knows that callback without any
// hook. Pausing in the debugger would show every scope of the stack, but from inside a probe it never resumes.
import { executionAsyncResource } from 'node:async_hooks';
import { IncomingMessage } from 'node:http';
import { type Callable, closureOf } from './inspect.js';
import { isInspectable, memberOf, mentionsIn } from './mentions.js';

export interface Target {
  method: string;
  url: string;
}

/** Where a timer, an immediate and a tick keep their function and its arguments. */
const CALLBACKS = [
  ['_onTimeout', '_timerArgs'],
  ['_onImmediate', '_argv'],
  ['callback', 'args'],
];

/** Routers rewrite `url` on the way to a handler. */
export function targetOf(request: IncomingMessage): Target {
  const original = memberOf(request, 'originalUrl');
  return { method: request.method ?? '', url: typeof original === 'string' ? original : (request.url ?? '') };
}

/** From Node's `req` or `res`, or what Fastify or Koa make of them. */
function requestIn(value: object): Target[] {
  const raw = memberOf(value, 'raw') ?? value;
  // A timer may live on long after the request that set it.
  if ([raw, memberOf(raw, 'res')].some((each) => memberOf(each, 'finished') === true)) return [];
  // The reply of another server is an IncomingMessage too, but has no method.
  const request = [raw, memberOf(raw, 'req')].find((each) => each instanceof IncomingMessage && each.method);
  return request ? [targetOf(request as IncomingMessage)] : [];
}

/** The variables of the file are left out, since they may hold any request. */
function closedOver(fn: Callable): unknown[] {
  const closure = closureOf(fn);
  if (!closure || 'target' in closure) return [closure?.self];
  const scopes = closure.scopes.slice(0, -1);
  return mentionsIn(fn).map(([name]) => scopes.find((scope) => name in scope)?.[name]);
}

/** `ownIn` knows requests of another kind than Node's. */
export function requestsOfCallback(ownIn?: (value: object) => Target | undefined): Target[] {
  const resource = executionAsyncResource();
  const [fn, args] = CALLBACKS.map((names) => names.map((name) => memberOf(resource, name))).find(([fn]) => fn) ?? [];
  if (typeof fn !== 'function') return [];
  const values = [...(Array.isArray(args) ? (args as unknown[]) : []), ...closedOver(fn as Callable)];
  return values.filter(isInspectable).flatMap((value) => ownIn?.(value) ?? requestIn(value));
}

export const isInInterval = (): boolean => Boolean(memberOf(executionAsyncResource(), '_repeat'));
