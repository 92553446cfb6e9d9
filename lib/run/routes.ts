// A copy's part in the figures by route and, under `auto`, in learning where routes belong.
import { subscribe, unsubscribe } from 'node:diagnostics_channel';
import type { IncomingMessage, ServerResponse } from 'node:http';
import { nowMs } from '../bridge/clock.js';
import type { Counters } from '../bridge/counters.js';
import { routeRegistry } from '../bridge/route-registry.js';
import type { Target } from '../monitoring/callback-request.js';
import { giveWayToLoops, startTracing, reportMove } from '../runtime/placement/tracing.js';
import { Stopwatch } from '../runtime/stopwatch.js';
import type { Program } from './options.js';
import { current } from '../node-http/current.js';

export interface Served extends Target {
  route: number;
  done: boolean;
}

/** Node calls the listeners of a request's body in the context of its connection. */
function timeBodyListeners(request: IncomingMessage, served: Served, stopwatch: Stopwatch): void {
  function emit(this: IncomingMessage, ...args: Parameters<IncomingMessage['emit']>): boolean {
    const timed = !stopwatch.timing;
    if (timed) stopwatch.lap();
    stopwatch.resume(served);
    try {
      return (Object.getPrototypeOf(this) as IncomingMessage).emit.apply(this, args);
    } finally {
      if (timed) stopwatch.lap();
    }
  }
  Object.defineProperty(request, 'emit', { value: emit, writable: true, configurable: true });
}

export interface RouteFigures {
  stopwatch: Stopwatch;
  /** The number of a request's route. */
  identify(target: Target): number;
  /** Requests are counted and timed only while this is on. */
  turn(on: boolean): void;
}

export function routeFigures(program: Program, workerId: number, counters: Counters, block: number): RouteFigures {
  const tally = routeRegistry.openTally(counters.fd, block, program.pins, program.model === 'auto');
  const stopwatch = new Stopwatch(counters, block);
  const waiting = new Map<IncomingMessage, Served>();
  if (program.model === 'auto') stopwatch.tracing = startTracing(counters, () => waiting.values(), reportMove);
  if (program.model === 'auto' && workerId >= program.firstExtra) giveWayToLoops();

  function onStart(message: unknown): void {
    const { request, response } = message as { request: IncomingMessage; response: ServerResponse };
    // Of a server that is left to Node, nothing says when the listeners have returned.
    if (request !== current.request) return;
    // Routers rewrite these.
    const { method = '', url = '', headers } = request;
    const served = { method, url, route: tally.identify(method, url), done: false };
    if (headers['content-length'] ?? headers['transfer-encoding']) timeBodyListeners(request, served, stopwatch);
    stopwatch.lap();
    const startedAt = stopwatch.now;
    waiting.set(request, served);
    response.on('close', () => {
      served.done = true;
      waiting.delete(request);
      if (response.headersSent) tally.count(method, url, response.statusCode, (nowMs() - startedAt) * 1000);
    });
    stopwatch.enter(served);
  }
  const listeners: typeof current.routes = {
    onCalled: () => stopwatch.lap(),
    onReply(request): void {
      const served = waiting.get(request);
      if (served) stopwatch.onReply(served);
    },
  };
  return {
    stopwatch,
    identify: ({ method, url }) => tally.identify(method, url),
    turn(on): void {
      (on ? subscribe : unsubscribe)('http.server.request.start', onStart);
      current.routes = on ? listeners : undefined;
    },
  };
}
