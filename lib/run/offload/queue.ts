// Where jobs wait. The oldest few are offered on a socket that all extra copies read, so whichever copy is free takes
// the next, and none is ever given to one that is stuck.
import { nowMs } from '../../bridge/clock.js';
import { host } from '../../bridge/host.js';
import { jobQueue } from '../../bridge/job-queue.js';
import { processes } from '../../bridge/processes.js';
import { clearInterval, setImmediate, setInterval } from '../../timers.js';

/** Each costs a pair of sockets. */
const MOST_OFFERED = 16;
/** A job that has waited this long asks for one more copy. */
export const LONG_WAIT_MS = 300;
/** If no job is taken for this long, those that wait are refused. It is enough for a large program to start again. */
const GIVE_UP_MS = 30_000;
const CHECK_MS = 50;
/** macOS may discard a socket that is open only in a message. Elsewhere, its closing shows that a copy has lost it. */
const KEEPS_OFFERED = process.platform === 'darwin';

export interface Waiting {
  /** `fd` is its end of the job's socket, to which it can write at once. */
  onOffered(fd: number): void;
  refuse(): void;
}

interface Place {
  since: number;
  offered?: boolean;
  /** The taker's end of the job's socket, where this process has to keep it open. */
  kept?: number;
}

export interface QueueOwner {
  readonly limit: number;
  onLongWait(): void;
  /** One more job waits, or one fewer. */
  countWaiting(change: number): void;
}

export class JobQueue {
  private readonly waiting = new Map<Waiting, Place>();
  private offeredCount = 0;
  private takenAt = 0;
  private timer: NodeJS.Timeout | undefined;

  constructor(
    private readonly fd: number,
    private readonly owner: QueueOwner,
  ) {}

  add(job: Waiting): void {
    if (this.waiting.size >= this.owner.limit) return job.refuse();
    this.waiting.set(job, { since: nowMs() });
    this.owner.countWaiting(1);
    // Timers run before sockets are read, so after a stall of this copy a job that was taken would seem to wait.
    this.timer ??= setInterval(() => setImmediate(() => this.check()), CHECK_MS).unref();
    this.offerMore();
  }

  /** A copy has `taken` it, or else it is of no more use. */
  remove(job: Waiting, taken: boolean): void {
    const place = this.waiting.get(job);
    if (!place) return;
    this.waiting.delete(job);
    this.owner.countWaiting(-1);
    if (taken) this.takenAt = nowMs();
    if (!place.offered) return;
    if (place.kept !== undefined) host.close(place.kept);
    this.offeredCount--;
    this.offerMore();
  }

  private offerMore(): void {
    for (const [job, place] of this.waiting) {
      if (this.offeredCount >= MOST_OFFERED) return;
      if (!place.offered && !this.offer(job, place)) return;
    }
  }

  /** False if descriptors are short, or the socket is full of abandoned jobs. Both pass. */
  private offer(job: Waiting, place: Place): boolean {
    let ends: [number, number];
    try {
      ends = processes.createSocketPair();
    } catch {
      return false;
    }
    if (jobQueue.offer(this.fd, ends[1]) !== 0) {
      for (const fd of ends) host.close(fd);
      return false;
    }
    place.offered = true;
    if (KEEPS_OFFERED) place.kept = ends[1];
    else host.close(ends[1]);
    this.offeredCount++;
    job.onOffered(ends[0]);
    return true;
  }

  private check(): void {
    const now = nowMs();
    for (const [job, { since }] of this.waiting) {
      if (now - Math.max(since, this.takenAt) < GIVE_UP_MS) break;
      job.refuse();
    }
    const [oldest] = this.waiting.values();
    if (!oldest) this.timer = void clearInterval(this.timer);
    else if (now - oldest.since >= LONG_WAIT_MS) this.owner.onLongWait();
    this.offerMore();
  }
}
