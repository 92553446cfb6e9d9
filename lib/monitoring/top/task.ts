// What `pentaloop top` has a thread with handlers do while it looks on.
import { once } from 'node:events';
import { getHeapStatistics } from 'node:v8';
import { nowMs } from '../../bridge/clock.js';
import { countRequests, followRequests } from '../../runtime/running-request.js';
import { clearInterval, setInterval } from '../../timers.js';
import type { Call } from '../control.js';
import { uncounted } from '../uncounted.js';

const TICK_MS = 250;
/** Following costs about a microsecond for each switch between requests, so this many take 2% of the thread. */
const MOST_SWITCHES_PER_MS = 20;
const REST_MS = 10_000;

export interface ThreadNews {
  heapBytes: number;
  /** Whether it is too busy to follow requests, so that the stopwatch has to guess whose the work after an `await` is. */
  guesses: boolean;
  /** In shared memory, the number of the route that runs just now, or -1. A thread in a native call cannot be asked. */
  route: Int32Array;
  uncounted: string[];
}

/** Follows requests, except for a while after that has cost too much. */
class ThriftyFollower {
  readonly route = new Int32Array(new SharedArrayBuffer(4)).fill(-1);
  private stopFollowing: (() => void) | undefined;
  private switches = 0;
  private since = -Infinity;

  get isResting(): boolean {
    return this.stopFollowing === undefined;
  }

  review(): void {
    const ms = nowMs() - this.since;
    if (this.isResting && ms < REST_MS) return;
    if (this.isResting) this.start();
    else if (this.switches > MOST_SWITCHES_PER_MS * Math.max(ms, TICK_MS)) this.stop();
    this.switches = 0;
    this.since = nowMs();
  }

  stop(): void {
    this.stopFollowing = void this.stopFollowing?.();
    this.route[0] = -1;
  }

  private start(): void {
    this.stopFollowing = followRequests((_, to) => {
      this.switches++;
      this.route[0] = to?.route ?? -1;
    });
  }
}

export async function task({ send, signal }: Call): Promise<void> {
  const stopCounting = countRequests();
  const follower = new ThriftyFollower();
  const tick = (): void => {
    follower.review();
    const { route, isResting: guesses } = follower;
    const heapBytes = getHeapStatistics().used_heap_size;
    send({ heapBytes, guesses, route, uncounted: [...uncounted] } satisfies ThreadNews);
  };
  const timer = setInterval(tick, TICK_MS).unref();
  tick();
  await once(signal, 'abort');
  clearInterval(timer);
  follower.stop();
  stopCounting();
}
