// A copy's side of a stall report. The watcher has the inspector call this in the middle of the program's code.
import type { IncomingMessage } from 'node:http';
import { Counters } from '../bridge/counters.js';
import { probeKey, type Sample } from '../observe/frames.js';
import { appFrames } from '../observe/stack.js';
import { current } from './requests.js';

const MAX_ROUTE_CHARS = 200;
/** A number, a UUID, a hash. */
const VALUE = /^(\d+|(?=.*\d)[\w-]{16,})$/;
/** What an Express route may be, for --offload to take it as it is. */
const PLAIN_PATTERN = /^(\/(:\w+|[\w.~%-]*))*$/;

type Routed = IncomingMessage & { originalUrl?: unknown; baseUrl?: unknown; route?: { path?: unknown } };

const generalise = (path: string): string =>
  path.replace(/(?<=\/)[^/]+/g, (segment) => (VALUE.test(segment) || !/^[\w.~%@-]+$/.test(segment) ? ':id' : segment));

/** The request's route, as --offload takes it. Nothing in it is special to a shell, between single quotes. */
function routeOf({ method, url, originalUrl, baseUrl, route }: Routed): string {
  const known = typeof route?.path === 'string' && typeof baseUrl === 'string' && PLAIN_PATTERN.test(route.path);
  // Routers rewrite `url` on the way to a handler.
  const sent = (typeof originalUrl === 'string' ? originalUrl : (url ?? '')).replace(/^\w+:\/\/[^/]*|[?#].*/gs, '');
  const pattern = known && route.path !== '/' ? `${generalise(baseUrl)}${route.path as string}` : generalise(sent);
  const short =
    pattern.length > MAX_ROUTE_CHARS ? `${pattern.slice(0, MAX_ROUTE_CHARS).replace(/[^/]*$/, '')}*` : pattern;
  return `${method} ${short || '/'}`;
}

class Probe {
  private replied = new Set<string>();

  constructor(private readonly beats: Float64Array) {}

  /** Undefined if the stall at `beat` is over, since the stack would then blame other code. */
  sample(beat: number): Sample | undefined {
    if (this.beats[0] !== beat) return undefined;
    this.replied = new Set();
    current.onReply = (req) => {
      if (this.beats[0] === beat) this.replied.add(routeOf(req));
      else current.onReply = undefined;
    };
    return { frames: appFrames(), route: current.request && routeOf(current.request) };
  }

  /** Past an `await`, nothing on the stack names the request. It is taken to be the one that the stall answered. */
  settledRoute(): string | undefined {
    return this.replied.size === 1 ? [...this.replied][0] : undefined;
  }
}

export function installProbe(counters: number, block: number): void {
  const probe = new Probe(new Counters(counters).cell(block, 'beat'));
  Object.defineProperty(globalThis, Symbol.for(probeKey(counters)), { value: probe, configurable: true });
}
