// Which request the thread works for at each moment, for the work that comes after a handler's call. Following requests
// slows every promise, so where that would be felt it is done in stretches, with rests in between.
import { AsyncResource } from 'node:async_hooks';
import { nowMs } from '../../bridge/clock.js';
import { type Followed, followRequests, runningRequest } from '../../runtime/running-request.js';
import { clearInterval, setInterval } from '../../timers.js';
import type { Requests } from '../culprit.js';
import { Owner } from './recording.js';

/** The share of the thread's time that following may take. */
const BUDGET = 0.02;
/** About what the hook costs for each promise, tick or timer, with a share of what each request costs. */
const RESOURCE_MS = 0.001;
/** A longer profile follows no more in all, which bounds its memory. */
const FULL_BUDGET_MS = 60_000;
/** The budget of this time may be spent at once. A stretch has to be longer than the requests in it. */
const LONGEST_SAVING_MS = 3000;
const CHECK_MS = 10;
/** A request that is open for longer than this is taken for a stream, which would leave all other work in doubt. */
const LONGEST_DOUBT_MS = 2000;

/** Node numbers every resource, and while a hook is on, every promise. */
const resourcesSoFar = (): number => new AsyncResource('pentaloop').asyncId();

export class Timeline {
  private readonly timesMs: number[] = [-Infinity];
  private readonly owners: number[] = [Owner.Unknown];
  private readonly share: number;
  private readonly fullMs: number;
  private creditMs: number;
  private checkedAt = 0;
  private resources = 0;
  private timer: NodeJS.Timeout | undefined;
  private stopFollowing: (() => void) | undefined;
  /** The requests from before this stretch. Their callbacks cannot be told from work outside requests. */
  private earlier: ReturnType<Requests['underWay']> = [];
  private doubtEndsAt = 0;

  constructor(
    private readonly requests: Requests,
    private readonly ownerOf: (request: Followed) => number,
    durationMs: number,
  ) {
    this.share = BUDGET * Math.min(1, FULL_BUDGET_MS / durationMs);
    this.creditMs = this.fullMs = BUDGET * Math.min(LONGEST_SAVING_MS, durationMs / 2);
  }

  start(): void {
    this.checkedAt = nowMs();
    this.timer = setInterval(() => this.check(), CHECK_MS).unref();
    this.follow();
  }

  stop(): void {
    clearInterval(this.timer);
    this.rest();
  }

  note(owner: number): void {
    if (owner === this.owners[this.owners.length - 1]) return;
    this.timesMs.push(nowMs());
    this.owners.push(owner);
  }

  /** Returns a function that gives the owner at each of a series of times, which must not go back. */
  reader(): (timeMs: number) => number {
    let at = 0;
    return (timeMs) => {
      while (this.timesMs[at + 1] <= timeMs) at++;
      return this.owners[at];
    };
  }

  /** For each route, how long the thread is known to have worked for it. */
  totalsMs(routes: number): number[] {
    const totals = new Array<number>(routes).fill(0);
    const { owners, timesMs } = this;
    for (let at = 1; at < owners.length - 1; at++) {
      if (owners[at] >= 0) totals[owners[at]] += timesMs[at + 1] - timesMs[at];
    }
    return totals;
  }

  private onSwitch(to: Followed | undefined): void {
    this.note(to ? this.ownerOf(to) : this.earlier.length > 0 ? Owner.Unknown : Owner.Outside);
  }

  private follow(): void {
    this.earlier = this.requests.underWay();
    this.doubtEndsAt = nowMs() + LONGEST_DOUBT_MS;
    this.stopFollowing = followRequests((_, to) => this.onSwitch(to));
    this.resources = resourcesSoFar();
    this.onSwitch(runningRequest());
  }

  private rest(): void {
    this.stopFollowing = void this.stopFollowing?.();
    this.earlier = [];
    this.note(Owner.Unknown);
  }

  private check(): void {
    const now = nowMs();
    this.creditMs = Math.min(this.fullMs, this.creditMs + (now - this.checkedAt) * this.share);
    this.checkedAt = now;
    if (!this.stopFollowing) return this.creditMs === this.fullMs ? this.follow() : undefined;
    const before = this.resources;
    this.resources = resourcesSoFar();
    this.creditMs -= (this.resources - before) * RESOURCE_MS;
    if (this.creditMs < 0) return this.rest();
    this.earlier = now > this.doubtEndsAt ? [] : this.earlier.filter((request) => !request.isAnswered());
    this.onSwitch(runningRequest());
  }
}
