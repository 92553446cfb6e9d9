import t from 'tap';
import { PoolController } from '../../dist/supervisor/pool-controller.js';
import { STAGE_SAMPLE_MS } from '../../dist/supervisor/scaling.js';

/** A stage on a simulated clock. A new worker serves from the sample after next. */
function stage(min, max) {
  const controller = new PoolController(min, max);
  let readyAtMs = Array(min).fill(0);
  let atMs = 0;
  /** Returns the pool's size after each sample. `demand` is in workers' worth of time. */
  return (durationMs, demand, pressed) =>
    Array.from({ length: durationMs / STAGE_SAMPLE_MS }, () => {
      atMs += STAGE_SAMPLE_MS;
      const workers = readyAtMs.length;
      const serving = readyAtMs.filter((ms) => ms <= atMs).length;
      const busy = Math.min(demand, serving);
      const sample = { atMs, workers, starting: workers - serving, pressed: pressed ?? demand > serving, busy };
      const wanted = controller.next(sample);
      readyAtMs = Array.from({ length: wanted }, (_, index) => readyAtMs[index] ?? atMs + 1.5 * STAGE_SAMPLE_MS);
      return wanted;
    });
}

const sizes = (samples) => [...new Set(samples)];

t.test('it settles within two seconds of each change in the load', async (t) => {
  const run = stage(1, 32);
  for (const demand of [0.2, 1.5, 12, 3, 30, 0.1, 25, 0]) {
    const settled = run(2000, demand).at(-1);
    t.ok(settled >= demand && settled <= 2 * demand + 1, `${settled} workers for the work of ${demand}`);
    t.same(sizes(run(10_000, demand)), [settled], 'and it stays there');
  }
});

t.test('it keeps between min and max', async (t) => {
  const run = stage(3, 7);
  t.same(sizes(run(5000, 100)), [3, 6, 7]);
  t.same(sizes(run(5000, 0)), [7, 3]);
});

t.test('short bursts and short lulls change nothing', async (t) => {
  const run = stage(1, 8);
  const repeat = (cycle) => sizes(Array.from({ length: 10 }, cycle).flat(2));
  t.same(
    repeat(() => [run(STAGE_SAMPLE_MS, 5), run(300, 0.3)]),
    [1],
  );
  run(2000, 8);
  t.same(
    repeat(() => [run(1000, 0), run(300, 8)]),
    [8],
  );
});

t.test('a queue does not add workers to a pool that is mostly idle', async (t) => {
  t.same(sizes(stage(2, 8)(5000, 0.4, true)), [2]);
});

t.test('a load that tails off leaves no worker behind', async (t) => {
  const run = stage(1, 3);
  run(2000, 3);
  run(STAGE_SAMPLE_MS, 1);
  t.same(sizes(run(4000, 0)), [3, 2, 1]);
});
