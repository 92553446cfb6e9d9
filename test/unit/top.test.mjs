// The arithmetic and the layout of `pentaloop top`.
import t from 'tap';
import { BOUNDS_US } from '../../dist/bridge/counters.js';
import { percentile } from '../../dist/cli/top/percentile.js';
import { RouteWindow } from '../../dist/cli/top/route-window.js';
import { viewOf } from '../../dist/cli/top/view.js';
import { range } from '../support/index.mjs';

function durations(times) {
  const counts = Array(BOUNDS_US.length + 1).fill(0);
  for (const ms of times) counts[[...BOUNDS_US, Infinity].findIndex((bound) => ms * 1000 <= bound)]++;
  return { counts, sumUs: times.reduce((sum, ms) => sum + ms * 1000, 0) };
}

t.test('percentiles are closer than their buckets', async (t) => {
  const isNear = (times, share, ms) => {
    const estimate = percentile(durations(times), share);
    t.ok(Math.abs(estimate / ms - 1) < 0.05, `${estimate} for ${ms}`);
  };
  for (const ms of [0.3, 11, 30, 480, 45_000]) {
    isNear([ms], 0.99, ms);
    isNear(Array(101).fill(ms), 0.5, ms);
  }
  isNear([...Array(99).fill(0.2), 260], 1, 260);
  const spread = range(1000).map((ms) => ms + 0.5);
  isNear(spread, 0.5, 500);
  isNear(spread, 0.99, 990);
  t.equal(percentile(durations([]), 0.5), null);
});

t.test('a stall counts for its route while it lasts, and not again when it ends', async (t) => {
  const window = new RouteWindow();
  const look = (atMs, heldMs, stuckMs) => {
    const routes = [{ route: 'GET /a', requests: Number(heldMs > 0), errors: 0, heldMs, ...durations([]) }];
    const threads = [{ stuck: stuckMs && { route: 'GET /a', ms: stuckMs } }];
    window.add([{ pid: 1, threads, servers: [{ counters: 3, atMs, uptimeMs: atMs, routes }] }]);
    return window.rows(1)[0]?.threadShare;
  };
  look(60_000, 0, 30_000);
  t.same([look(61_000, 0, 31_000), look(62_000, 0, 32_000)], [1, 1]);
  t.same([look(63_000, 32_250), look(64_000, 32_250)], [0.75, 0.5625]);
  t.equal(look(70_000, 32_250), 0, 'it has left the window');
});

const evil = 'a\x1b[2J\nb';
const figures = {
  pid: 7,
  time: new Date().toISOString(),
  model: 'seda',
  uptimeMs: 1e7,
  stallMs: 100,
  addresses: [evil],
  connections: 1,
  uncounted: [evil],
  routes: range(40).map((at) => {
    const route = `GET /${at}/${evil.repeat(at)}`;
    return { route, perSecond: 12_345.6, p50Ms: 0.31, p99Ms: null, threadShare: 0.5, requests: 1e9, errors: 3 };
  }),
  workers: range(20).map((workerId) => {
    const stuck = workerId === 19 ? { ms: 2500, route: 'GET /x', location: `/${evil.repeat(30)}/app.js:3:9` } : null;
    return { workerId, stage: null, pid: 8, load: workerId / 19, heapBytes: null, rssBytes: 1e8, stuck };
  }),
  queues: { unaccepted: 2, requests: 1, refused: 0, stages: [{ stage: evil, depth: 4, waitMs: 2 }] },
  stalls: [
    { time: new Date().toISOString(), ms: 150, ended: true, workerId: 0, stage: evil, route: evil, location: evil },
  ],
};

t.test('the view fits any screen, and names stay text', async (t) => {
  const textOf = (size) => viewOf(figures, size).map(({ text }) => text);
  const sizes = [1, 10, 30, 60, 80, 200].flatMap((columns) => [1, 3, 8, 16, 24, 90].map((rows) => ({ columns, rows })));
  const misfits = sizes.filter((size) => {
    const lines = textOf(size);
    return lines.length > size.rows || lines.some((line) => [...line].length > size.columns || /\p{Cc}/u.test(line));
  });
  t.same(misfits, []);
  const small = textOf({ columns: 40, rows: 16 }).join('\n');
  t.match(small, /^Worker 19 is stuck for 2\.5 s in GET \/x,\n {2}at ….*app\.js:3$/m);
  t.match(small, /^ROUTE \(\d+\/40\).*THREAD/m);
  t.match(small, /^19 .*stuck/m, 'the busiest worker is among those shown');
  t.equal(textOf().filter((line) => line.startsWith('GET /')).length, 40, 'without a screen, nothing is left out');
});
