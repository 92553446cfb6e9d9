// Which request the thread works for at each moment, for the work that comes after a handler's call.
import { nowMs } from '../../bridge/clock.js';
import { type Followed, runningRequest } from '../../runtime/running-request.js';
import type { Requests } from '../culprit.js';
import { followInStretches, type Stretch } from '../rationing.js';
import { Owner } from './recording.js';

const CHECK_MS = 10;
/** A request that is open for longer than this is taken for a stream, which would leave all other work in doubt. */
const LONGEST_DOUBT_MS = 2000;

export class Timeline {
  stop = (): void => {};
  private readonly timesMs: number[] = [-Infinity];
  private readonly owners: number[] = [Owner.Unknown];
  /** The requests from before this stretch. Their callbacks cannot be told from work outside requests. */
  private earlier: ReturnType<Requests['underWay']> = [];
  private doubtEndsAt = 0;

  constructor(
    private readonly requests: Requests,
    private readonly ownerOf: (request: Followed) => number,
  ) {}

  start(durationMs: number): void {
    const onCheck = (stretch: Stretch): void => this.onCheck(stretch);
    this.stop = followInStretches((_, to) => this.onSwitch(to), onCheck, CHECK_MS, durationMs);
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

  private onCheck(stretch: Stretch): void {
    if (stretch === 'rests') return this.note(Owner.Unknown);
    if (stretch === 'begins') [this.earlier, this.doubtEndsAt] = [this.requests.underWay(), nowMs() + LONGEST_DOUBT_MS];
    else this.earlier = nowMs() > this.doubtEndsAt ? [] : this.earlier.filter((request) => !request.isAnswered());
    this.onSwitch(runningRequest());
  }
}
