// What `pentaloop top` has a thread with handlers do while it looks on.
import { once } from 'node:events';
import { getHeapStatistics } from 'node:v8';
import { countRequests } from '../../runtime/running-request.js';
import type { Call } from '../control.js';
import { followInStretches, type Stretch } from '../rationing.js';
import { uncounted } from '../uncounted.js';

const TICK_MS = 250;

export interface ThreadNews {
  heapBytes: number;
  /** Whether it is too busy to follow requests, so that the stopwatch has to guess whose the work after an `await` is. */
  guesses: boolean;
  /** In shared memory, the number of the route that runs just now, or -1. A thread in a native call cannot be asked. */
  route: Int32Array;
  uncounted: string[];
}

export async function task({ send, signal }: Call): Promise<void> {
  const stopCounting = countRequests();
  const route = new Int32Array(new SharedArrayBuffer(4)).fill(-1);
  const tell = (stretch: Stretch): void => {
    const guesses = stretch === 'rests';
    if (guesses) route[0] = -1;
    const heapBytes = getHeapStatistics().used_heap_size;
    send({ heapBytes, guesses, route, uncounted: [...uncounted] } satisfies ThreadNews);
  };
  const stopFollowing = followInStretches((_, to) => (route[0] = to?.route ?? -1), tell, TICK_MS);
  await once(signal, 'abort');
  stopFollowing();
  stopCounting();
}
