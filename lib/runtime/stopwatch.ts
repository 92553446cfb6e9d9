// Charges a thread's time to routes. A handler's call is its route's. So is the time before a reply that comes later,
// back to when the thread was last known to work for another.
import { performance } from 'node:perf_hooks';
import { nowMs } from '../bridge/clock.js';
import type { Counters } from '../bridge/counters.js';
import { heldMsIn } from '../bridge/route-registry.js';

/** A route that holds its thread for longer than this, in one stretch, is heavy. */
export const LONG_MS = 2;
/** Asking for the idle time costs more than the clock does. Within this time, the thread cannot have slept longer. */
const IDLE_READ_MS = 0.05;
const NOBODY = -1;

export interface Timed {
  /** Its number in the registry, or -1. */
  readonly route: number;
  readonly done: boolean;
}

/** Finds out who is to blame for long stretches. */
export interface Tracing {
  /** Whether it follows some request's callbacks just now. */
  readonly tracing: boolean;
  /** Around the call of a request's handler. */
  begin(request: Timed): void;
  /** Likewise around a later call for it. */
  resume(request: Timed): void;
  end(): void;
  /** The request is answered outside such a call. */
  onReply(request: Timed): void;
  /** The thread has been held: by this route for `certain`, or else by anything, and this is the likeliest. */
  onLong(route: number, certain: boolean): void;
}

export class Stopwatch {
  tracing: Tracing | undefined = undefined;
  private readonly heldMs: Float64Array;
  private readonly loopMs: Float64Array;
  private readonly nodeTiming = performance.nodeTiming;
  private running = NOBODY;
  private last = NOBODY;
  /** Fields would be boxed. The time of the last reading, the idle time and when that was read, and the app's time. */
  private readonly readings = new Float64Array(4);

  constructor(counters: Counters, block: number) {
    this.heldMs = heldMsIn(counters.memory, block);
    this.loopMs = counters.cell(block, 'loopMs');
  }

  /** The time of the last lap. */
  get now(): number {
    return this.readings[0];
  }

  /** Whether a call for a request is under way. */
  get timing(): boolean {
    return this.running !== NOBODY;
  }

  /** The request's handler is about to be called. That lasts until the next lap. */
  enter(request: Timed): void {
    this.running = this.last = request.route;
    this.tracing?.begin(request);
  }

  /** More of its body has come, which may call the app. */
  resume(request: Timed): void {
    if (this.running !== NOBODY || request.route === NOBODY) return;
    this.running = this.last = request.route;
    this.tracing?.resume(request);
  }

  /** Before a batch, and after each of its records. */
  lap(): void {
    const { running, tracing } = this;
    const ms = this.read();
    if (running !== NOBODY) {
      this.heldMs[running] += ms;
      this.running = NOBODY;
      tracing?.end();
    }
    if (ms > LONG_MS && this.last !== NOBODY) tracing?.onLong(this.last, running !== NOBODY);
  }

  /** A request that has outlasted its handler's call is answered. */
  onReply(request: Timed): void {
    const { route } = request;
    if (this.running !== NOBODY || route === NOBODY) return;
    const ms = this.read();
    this.heldMs[(this.last = route)] += ms;
    this.tracing?.onReply(request);
    if (ms > LONG_MS) this.tracing?.onLong(route, false);
  }

  /** The time since the last reading, less that in which the thread slept or ran its loop. */
  private read(): number {
    const { readings } = this;
    const now = (readings[0] = nowMs());
    if (now - readings[2] > IDLE_READ_MS) {
      readings[1] = this.nodeTiming.idleTime;
      readings[2] = now;
    }
    const appMs = now - readings[1] - this.loopMs[0];
    const ms = appMs - readings[3];
    readings[3] = appMs;
    return ms > 0 ? ms : 0;
  }
}
