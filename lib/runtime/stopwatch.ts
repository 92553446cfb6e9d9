// Charges a thread's time to routes. A handler's call is its route's, and so is each later callback while requests are
// followed. Otherwise a short time before a reply is taken for that request's, and a stall's probe says whose that is.
import { performance } from 'node:perf_hooks';
import { nowMs } from '../bridge/clock.js';
import type { Counters } from '../bridge/counters.js';
import { heldMsIn } from '../bridge/route-registry.js';
import { enter, type Followed, followUp, leave, runningRequest, server } from './running-request.js';

/** A route that holds its thread for longer than this, in one stretch, is heavy. */
export const LONG_MS = 2;
/** Asking for the idle time costs more than the clock does. Within this time, the thread cannot have slept longer. */
const IDLE_READ_MS = 0.05;
const NOBODY = -1;
// V8 folds a module's own constants into the code, and loads an import each time.
const thread = server;

/** A reply that follows a longer stretch may well be that of a request which was kept waiting. */
const LONGEST_GUESS_MS = 50;

export type Timed = Followed;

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
  /** The time of the present stall. */
  private aside: { ms: number } | undefined = undefined;
  /** Fields would be boxed. The time of the last reading, the idle time and when that was read, and the app's time. */
  private readonly readings = new Float64Array(4);

  constructor(counters: Counters, block: number) {
    this.heldMs = heldMsIn(counters.memory, block);
    this.loopMs = counters.cell(block, 'loopMs');
    server.onSwitch = (from) => this.onSwitch(from);
  }

  /** The time of the last lap. */
  get now(): number {
    return this.readings[0];
  }

  /** Whether a call for a request is under way. */
  get timing(): boolean {
    return this.running !== NOBODY;
  }

  get calledRoute(): number | undefined {
    return this.timing ? this.running : undefined;
  }

  /** The request's handler is about to be called. That lasts until the next lap. */
  enter(request: Timed): void {
    this.call(request);
    this.tracing?.begin(request);
  }

  /** More of its body has come, which may call the app. */
  resume(request: Timed): void {
    if (this.running !== NOBODY || request.route === NOBODY) return;
    this.call(request);
    this.tracing?.resume(request);
  }

  /** Before a batch, and after each of its records. */
  lap(): void {
    const { running, tracing } = this;
    const ms = this.read();
    this.charge(running === NOBODY && thread.following ? runningRequest()?.route : running, ms);
    if (running !== NOBODY) {
      if (thread.following) leave();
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
    const owner = runningRequest();
    if (owner || this.aside || ms <= LONGEST_GUESS_MS) this.charge(owner?.route ?? route, ms);
    else followUp.onHeld(false);
    this.last = route;
    this.tracing?.onReply(request);
    if (ms > LONG_MS) this.tracing?.onLong(route, false);
  }

  /** The present callback stalls, so its time goes to nobody. Once it has returned, the result can give that a route. */
  setAside(): (route: number) => void {
    const aside = (this.aside ??= { ms: 0 });
    process.nextTick(() => {
      if (this.aside) this.lap();
      this.aside = undefined;
    });
    return (route) => {
      this.heldMs[route] += aside.ms;
      aside.ms = 0;
    };
  }

  private call(request: Timed): void {
    if (request.route === NOBODY) return;
    this.running = this.last = request.route;
    if (thread.following) enter(request);
  }

  private onSwitch(from: Timed | undefined): void {
    if (this.running !== NOBODY) return;
    const ms = this.read();
    this.charge(from?.route, ms);
    if (ms > LONG_MS && this.last !== NOBODY) this.tracing?.onLong(from?.route ?? this.last, false);
  }

  private charge(route: number | undefined, ms: number): void {
    if (this.aside) this.aside.ms += ms;
    else if (route !== undefined && route !== NOBODY) this.heldMs[route] += ms;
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
