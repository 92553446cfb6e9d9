import t from 'tap';
import { ratioOf, turnsOf } from '../../dist/cli/compare/statistics.js';
import { normals, simulate } from './simulation.mjs';

const TRIALS = 500;

/** Returns a function that gives the share of the recommendations for which something holds. */
function trials(servers, options) {
  const normal = normals(7);
  const all = Array.from({ length: TRIALS }, () => simulate(servers, { normal, ...options }).recommendation);
  return (holds) => all.filter(holds).length / TRIALS;
}

const atLeast = (t, share, bound, what) => t.ok(share >= bound, `${what}: ${share}, at least ${bound}`);
const atMost = (t, share, bound, what) => t.ok(share <= bound, `${what}: ${share}, at most ${bound}`);
const isTied = ({ verdict }) => verdict === 'tied';
const isParted = ({ verdict, ties }) => verdict !== 'unsure' && ties.length === 0;

t.test('the bounds of a ratio hold as often as they claim, also where one side is far noisier', async (t) => {
  const normal = normals(3);
  const draw = (count, truth, deviation) => Array.from({ length: count }, () => truth * Math.exp(deviation * normal()));
  for (const [repeats, deviation] of [
    [3, 0.1],
    [3, 0.5],
    [5, 0.5],
    [12, 0.1],
  ]) {
    const ratios = Array.from({ length: 4000 }, () => ratioOf(draw(repeats, 6, deviation), draw(repeats, 2, 0.1)));
    const share = (holds) => ratios.filter(holds).length / ratios.length;
    atMost(
      t,
      share(({ atLeast }) => atLeast > 3),
      0.025,
      'the lower bound is too high',
    );
    const missed = share(({ atMost }) => atMost < 3);
    t.ok(missed > 0.025 && missed < 0.07, `the upper bound is too low in about 5%: ${missed}`);
  }
});

t.test('two equal models are called tied, and noise makes that unsure rather than a win', async (t) => {
  const equal = { symped: {}, amped: {} };
  atLeast(t, trials(equal)(isTied), 0.98, 'tied on a quiet machine');
  for (const [noise, tailNoise] of [
    [0.1, 0.3],
    [0.3, 0.8],
  ]) {
    atMost(t, trials(equal, { noise, tailNoise })(isParted), 0.03, `parted by noise of ${noise}`);
  }
  const noisy = { noise: 0.15, tailNoise: 0.5 };
  atLeast(
    t,
    trials(equal, noisy)(({ verdict }) => verdict === 'unsure'),
    0.5,
    'unsure after 3 noisy repeats',
  );
  atLeast(t, trials(equal, { ...noisy, repeats: 20 })(isTied), 0.9, 'tied after 20');
});

t.test('of five equal models, all are tied', async (t) => {
  const share = trials({ mp: {}, sped: {}, symped: {}, amped: {}, auto: {} });
  atLeast(
    t,
    share(({ ties }) => ties.length === 4),
    0.97,
    'none is dropped',
  );
});

t.test('a real difference of three times is found', async (t) => {
  const found = ({ model, verdict }) => model === 'amped' && verdict === 'clear';
  const missed = ({ model, verdict }) => model !== 'amped' && verdict !== 'unsure';
  for (const [figure, symped] of Object.entries({ p99: { p99: 24 }, rate: { rate: 3333 } })) {
    const servers = { symped, amped: {} };
    const noisy = { noise: 0.15, tailNoise: 0.4 };
    atLeast(t, trials(servers)(found), 0.98, `${figure}, on a quiet machine`);
    atMost(t, trials(servers, noisy)(missed), 0.05, `${figure}: the wrong one is recommended on a noisy machine`);
    atLeast(t, trials(servers, { ...noisy, repeats: 10 })(found), 0.9, `${figure}, after 10 noisy repeats`);
  }
});

t.test('over the repeats, each entrant takes each turn, and follows each other one', async (t) => {
  for (let count = 1; count <= 8; count++) {
    const rows = Array.from({ length: count }, (_, repeat) => turnsOf(count, repeat));
    const columns = rows.map((_, turn) => rows.map((row) => row[turn]));
    t.ok([...rows, ...columns].every((line) => new Set(line).size === count && Math.max(...line) < count));
    const successions = new Set(rows.flatMap((row) => row.slice(1).map((next, turn) => `${row[turn]} ${next}`)));
    if (count % 2 === 0) t.equal(successions.size, count * (count - 1));
  }
});
