// The work that V8's samples leave out. V8 calls a thread idle whenever it is outside a callback, also while the loop
// reads and writes. And with no CPU to spare, its sampler gets no turn during a short piece of work.
import { Owner, type Recording } from '../../monitoring/sampling/recording.js';

export const sum = (numbers: number[]): number => numbers.reduce((all, each) => all + each, 0);

/** By owner, the number of samples that it would have had. Node knows how long the thread really slept. */
export function unsampledWork(recording: Recording, isIdle: (call: number) => boolean): Map<number, number> {
  const { samples, durationMs, idleMs, intervalMs, followedMs } = recording;
  const busy = samples.filter(([call]) => !isIdle(call));
  // An idle sample may have been put off until the thread woke.
  const gapsUs = samples.flatMap(([call, , us], at) =>
    at === 0 || isIdle(call) || isIdle(samples[at - 1][0]) ? [] : us,
  );
  const gapMs = (sum(gapsUs) / 1000 + intervalMs) / (gapsUs.length + 1);
  const all = Math.max(0, Math.min(samples.length, (durationMs - idleMs) / gapMs) - busy.length);

  const seen = followedMs.map(() => 0);
  for (const [, owner] of busy) if (owner >= 0) seen[owner]++;
  // Up to twice the root of a count may be chance.
  const missed = followedMs.map((ms, route) => Math.max(0, ms / gapMs - seen[route] - 2 * Math.sqrt(seen[route])));
  const scale = Math.min(1, all / (sum(missed) || 1));
  const work = new Map(missed.map((count, route) => [route, count * scale]));
  work.set(Owner.Outside, all - sum(missed) * scale);
  return new Map([...work].filter(([, count]) => count >= 1));
}
