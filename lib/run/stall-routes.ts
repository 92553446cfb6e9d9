// How the probe of stalls learns a program's routes.
import type { IncomingMessage } from 'node:http';
import { Counters } from '../bridge/counters.js';
import { routeRegistry } from '../bridge/route-registry.js';
import { installProbe } from '../monitoring/probe.js';
import { PLAIN_PATTERN, type Source } from '../monitoring/source.js';
import { current } from '../node-http/current.js';

const MAX_ROUTE_CHARS = 200;

type Routed = IncomingMessage & { originalUrl?: unknown; baseUrl?: unknown; route?: { path?: unknown } };

/** The request's route, as --offload takes it. Nothing in it is special to a shell, between single quotes. */
function routeOf({ method, url, originalUrl, baseUrl, route }: Routed, memory: ArrayBuffer): string {
  const generalise = (path: string): string => (path.startsWith('/') ? routeRegistry.nameOfPath(memory, path) : '');
  const known = typeof route?.path === 'string' && typeof baseUrl === 'string' && PLAIN_PATTERN.test(route.path);
  // Routers rewrite `url` on the way to a handler.
  const sent = (typeof originalUrl === 'string' ? originalUrl : (url ?? '')).replace(/^\w+:\/\/[^/]*|[?#].*/gs, '');
  const pattern = known && route.path !== '/' ? `${generalise(baseUrl)}${route.path as string}` : generalise(sent);
  const short =
    pattern.length > MAX_ROUTE_CHARS ? `${pattern.slice(0, MAX_ROUTE_CHARS).replace(/[^/]*$/, '')}*` : pattern;
  return `${method} ${short || '/'}`;
}

export function probeProgram(fd: number, block: number, source: Source): void {
  const counters = new Counters(fd);
  const nameOf = (request: IncomingMessage): string => {
    // A program that never stalls, and has no admin port, is spared the reading.
    source.read();
    return routeOf(request, counters.memory);
  };
  installProbe<IncomingMessage>(fd, counters.cell(block, 'beat'), {
    runningRoute: () => current.request && nameOf(current.request),
    routeOf: nameOf,
    onReply: (listener) => (current.onReply = listener),
    beatsPerReply: 0,
  });
}
