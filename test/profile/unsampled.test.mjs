// What a profile makes of work that V8 has not sampled, from recordings whose truth is known.
import t from 'tap';
import { profileOf } from '../../dist/cli/profile/profile.js';
import { toText } from '../../dist/cli/profile/text.js';
import { rowsIn } from './profiling.mjs';

const [IDLE, WORK] = [0, 1];
const fn = (name, origin) => ({ name, file: '', line: 0, column: 0, mapped: false, origin });

/** Of a thread that was awake for 2 s of 4, and has `busy` of its 1,000 samples in a route's function. */
async function rowsOf(busy, followedMs) {
  const recording = {
    routes: ['GET /'],
    functions: [fn('(idle)', 'runtime'), fn('work', 'program')],
    calls: [IDLE, WORK].map((each) => [-1, each]),
    samples: Array.from({ length: 1000 }, (_, at) => (at < busy ? [WORK, 0, 4000] : [IDLE, -1, 4000])),
    followedMs: [followedMs],
    ...{ durationMs: 4000, intervalMs: 4, idleMs: 2000, ranMs: 2000, waitedMs: 0, pauseMs: 0 },
  };
  return rowsIn(toText(await profileOf(1, { recordings: [recording], missing: [] }, false)));
}

t.test('sleep is not work', async (t) => {
  t.match(await rowsOf(500, 2000), { 'GET /': { share: 100 }, 'Outside requests': { share: 0 } });
});

t.test("the loop's own work is outside requests", async (t) => {
  t.match(await rowsOf(250, 1020), { 'GET /': { share: 50 }, 'Outside requests': { functions: /50\.0%.*event loop/ } });
});

t.test('a request that was followed keeps the time in which the sampler got no turn', async (t) => {
  t.match(await rowsOf(0, 1500), {
    'GET /': { share: 75, functions: /no function known/ },
    'Outside requests': { share: 25 },
  });
});
