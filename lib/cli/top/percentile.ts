import { BOUNDS_US, type Durations } from '../../bridge/counters.js';

/**
 * An estimate in milliseconds, or null if there are no durations. The buckets are wide, so the middle of one can be off
 * by half. But the sum is exact: it tells where in their buckets the durations lie, above all the long ones.
 */
export function percentile({ counts, sumUs }: Durations, share: number): number | null {
  const total = counts.reduce((sum, count) => sum + count, 0);
  if (total === 0) return null;
  const lows = [0, ...BOUNDS_US];
  const weigh = (values: number[]): number => counts.reduce((sum, count, at) => sum + count * values[at], 0);
  const aboveLowsUs = Math.max(0, sumUs - weigh(lows));
  // The last bucket has no bound, so it is made as wide as the sum asks for.
  const lastWidth = Math.max(1, (2 * aboveLowsUs) / Math.max(1, counts[BOUNDS_US.length]));
  const widths = lows.map((low, at) => (at < BOUNDS_US.length ? BOUNDS_US[at] - low : lastWidth));
  const middle = Math.min(1, aboveLowsUs / weigh(widths));
  let rank = Math.ceil(share * total);
  let at = 0;
  while (rank > counts[at]) rank -= counts[at++];
  // Within a bucket they are taken to lie evenly around that place.
  const place = middle + Math.min(middle, 1 - middle) * ((2 * rank - 1) / counts[at] - 1);
  return (lows[at] + place * widths[at]) / 1000;
}
