// The stalled thread's side of a report. The watcher has the inspector call this in the middle of the app's code.
import { findSourceMap } from 'node:module';
import { withoutCheckpoints } from './checkpoints.js';
import { type Frame, mapFrame, probeKey, type Sample } from './frames.js';

/** What the probe needs to know of a thread's requests. */
interface Requests<Request> {
  /** That of the request whose handler is on the stack. */
  runningRoute(frames: Frame[]): string | undefined;
  routeOf(request: Request): string;
  /** Sets the one listener for replies, or removes it. */
  onReply(listener: ((request: Request) => void) | undefined): void;
  /** How far a reply moves the thread's beat. */
  beatsPerReply: number;
}

/** Enough to get from the depths of a library back to the app. */
const MAX_FRAMES = 64;

function callSites(): NodeJS.CallSite[] {
  const { prepareStackTrace, stackTraceLimit } = Error;
  try {
    Error.stackTraceLimit = MAX_FRAMES;
    Error.prepareStackTrace = (_, sites) => sites;
    const sites: unknown = new Error().stack;
    // V8 gives text instead, if the app was in the middle of formatting a stack.
    return Array.isArray(sites) ? (sites as NodeJS.CallSite[]) : [];
  } finally {
    Object.assign(Error, { prepareStackTrace, stackTraceLimit });
  }
}

function frameOf(site: NodeJS.CallSite): Frame {
  const file = site.getFileName() ?? '';
  const name = site.getFunctionName() ?? '';
  const frame = { name, file, line: site.getLineNumber() ?? 0, column: site.getColumnNumber() ?? 0, mapped: false };
  // The maps of a TypeScript app exist only in the thread that compiled it.
  const map = file === '' ? undefined : findSourceMap(file);
  return map ? mapFrame(frame, map) : frame;
}

class Probe<Request> {
  private replied = new Set<string>();

  constructor(
    private readonly beats: Float64Array,
    private readonly requests: Requests<Request>,
  ) {}

  /** Undefined if the stall at `beat` is over, since the stack would then blame other code. */
  sample(beat: number): Sample | undefined {
    if (this.beats[0] !== beat) return undefined;
    // The first three frames are of this file and the inspector's expression.
    const frames = withoutCheckpoints(callSites().slice(3).map(frameOf));
    const route = this.requests.runningRoute(frames);
    this.replied = new Set();
    if (route === undefined) this.noteReplies(beat);
    return { frames, route };
  }

  /** Past an `await`, nothing on the stack names the request. It is taken to be the one that the stall answered. */
  repliedRoute(): string | undefined {
    this.requests.onReply(undefined);
    return this.replied.size === 1 ? [...this.replied][0] : undefined;
  }

  private noteReplies(beat: number): void {
    const { requests } = this;
    requests.onReply((request) => {
      // Any other beat means that the thread has gone on to something else.
      if (this.beats[0] !== beat) return requests.onReply(undefined);
      this.replied.add(requests.routeOf(request));
      beat += requests.beatsPerReply;
    });
  }
}

export function installProbe<Request>(counters: number, beats: Float64Array, requests: Requests<Request>): void {
  const value = new Probe(beats, requests);
  Object.defineProperty(globalThis, Symbol.for(probeKey(counters)), { value, configurable: true });
}

export function removeProbe(counters: number): void {
  Reflect.deleteProperty(globalThis, Symbol.for(probeKey(counters)));
}
