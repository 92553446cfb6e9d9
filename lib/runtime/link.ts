import type { Inbound } from '../bridge/inbound.js';
import type { Sender } from '../bridge/sender.js';
import type { RequestHead } from '../types/app.js';
import { JobContexts } from './async-context.js';
import type { Stopwatch } from './stopwatch.js';

/** A job that outlasts its record, and so can get notices. */
export interface Job {
  readonly slot: number;
  readonly generation: number;
  readonly route?: number;
  readonly head?: RequestHead;
  readonly done?: boolean;
  /** The client has gone, or if not `certain`, it may have. */
  onAbort(certain: boolean): void;
  onData?(record: Inbound): void;
  onTrailers?(record: Inbound): void;
  /** The worker has been told to stop, because the server is `closing` or for its replacement. */
  onStop?(closing: boolean): void;
}

interface DrainWaiter {
  onDrain(closed: boolean): void;
}

/** Takes a job's record. Returns true if the work goes on in a promise. */
export type Receiver = (record: Inbound) => boolean;

/** What a worker's services share: the way to the loop, and the tables by which its notices find their way back. */
export class Link {
  /** Set once the worker has been told to stop. */
  stopping: { closing: boolean } | undefined;
  /** For stall reports: the request whose handler is being called. */
  running: RequestHead | undefined = undefined;
  /** Whatever calls the app for one client goes through this. */
  readonly contexts = new JobContexts();
  /** Where requests are served. */
  stopwatch: Stopwatch | undefined = undefined;
  /** Told once the loop's connections are no longer this worker's concern. */
  onEnd: (() => void) | undefined = undefined;
  /** By slot. A Map would be rebuilt again and again, as jobs come and go. */
  private readonly jobs: (Job | undefined)[] = [];
  private readonly drains = new Map<number, DrainWaiter>();
  private lastToken = 0;

  constructor(
    readonly out: Sender,
    private readonly beats: Float64Array,
  ) {}

  get held(): Job[] {
    return this.jobs.filter((job) => job !== undefined);
  }

  /** Tells the watchdog that this thread has got to something new. */
  beat(): void {
    this.beats[0]++;
  }

  newToken(): number {
    return (this.lastToken = (this.lastToken + 1) & 0x3fffffff);
  }

  hold(job: Job): void {
    this.jobs[job.slot] = job;
  }

  forget(job: Job): void {
    if (this.jobs[job.slot] === job) this.jobs[job.slot] = undefined;
  }

  find({ slot, generation }: Inbound): Job | undefined {
    const job = this.jobs[slot];
    return job?.generation === generation ? job : undefined;
  }

  /** Returns the token to send with WantDrain. */
  awaitDrain(waiter: DrainWaiter): number {
    const token = this.newToken();
    this.drains.set(token, waiter);
    return token;
  }

  takeDrain(token: number): DrainWaiter | undefined {
    const waiter = this.drains.get(token);
    this.drains.delete(token);
    return waiter;
  }

  /** The loop has gone, and can send no more notices. */
  abortAll(): void {
    this.onEnd?.();
    for (const job of this.held) this.contexts.run((certain) => job.onAbort(certain), true);
  }

  stop(closing: boolean): void {
    this.stopping = { closing };
    for (const job of this.held) this.contexts.run((why) => job.onStop?.(why), closing);
  }
}
