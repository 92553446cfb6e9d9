// A copy's side of a stall report. The watcher has the inspector call this in the middle of the program's code.
import type { IncomingMessage } from 'node:http';
import { Counters } from '../bridge/counters.js';
import { routeBoard } from '../bridge/route-board.js';
import { probeKey, type Sample } from '../observe/frames.js';
import { PLAIN_PATTERN, type Source } from '../observe/source.js';
import { appFrames } from '../observe/stack.js';
import { current } from './requests.js';

const MAX_ROUTE_CHARS = 200;

type Routed = IncomingMessage & { originalUrl?: unknown; baseUrl?: unknown; route?: { path?: unknown } };

/** The request's route, as --offload takes it. Nothing in it is special to a shell, between single quotes. */
function routeOf({ method, url, originalUrl, baseUrl, route }: Routed, memory: ArrayBuffer): string {
  const generalise = (path: string): string => (path.startsWith('/') ? routeBoard.nameOfPath(memory, path) : '');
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

  constructor(
    private readonly beats: Float64Array,
    private readonly memory: ArrayBuffer,
    private readonly source: Source,
  ) {}

  /** Undefined if the stall at `beat` is over, since the stack would then blame other code. */
  sample(beat: number): Sample | undefined {
    if (this.beats[0] !== beat) return undefined;
    this.replied = new Set();
    current.onReply = (req) => {
      if (this.beats[0] === beat) this.replied.add(this.routeOf(req));
      else current.onReply = undefined;
    };
    return { frames: appFrames(), route: current.request && this.routeOf(current.request) };
  }

  /** Past an `await`, nothing on the stack names the request. It is taken to be the one that the stall answered. */
  settledRoute(): string | undefined {
    return this.replied.size === 1 ? [...this.replied][0] : undefined;
  }

  /** A program that never stalls, and has no admin port, is spared the reading. */
  private routeOf(request: IncomingMessage): string {
    this.source.read();
    return routeOf(request, this.memory);
  }
}

export function installProbe(fd: number, block: number, source: Source): void {
  const counters = new Counters(fd);
  const probe = new Probe(counters.cell(block, 'beat'), counters.memory, source);
  Object.defineProperty(globalThis, Symbol.for(probeKey(fd)), { value: probe, configurable: true });
}
