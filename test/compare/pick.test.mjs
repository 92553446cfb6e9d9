// A pick never goes against the figures beside it. These tests read the report as its reader does, from the text.
import assert from 'node:assert/strict';
import fc from 'fast-check';
import t from 'tap';
import { recommend } from '../../dist/cli/compare/recommend.js';
import { spreadOf } from '../../dist/cli/compare/statistics.js';
import { toText } from '../../dist/cli/compare/text.js';
import { MODELS } from '../../dist/supervisor/models/index.js';
import { holds } from '../support/property.mjs';
import { normals, simulate } from './simulation.mjs';

/** The manual's margins, and a little more, since the tables round. */
const wide = (ms) => (own, other) => own >= 2.03 * other && own - other >= ms + 0.3;
const narrow = (own, other) => own >= 1.27 * other && own - other >= 1.3;
const lower = (own, other) => own <= 0.89 * other;
/** In the order of the manual: a figure's name, and whether the first of two values is behind by its margin. */
const STEPS = [
  ['p99', wide(5)],
  ['p90', wide(2)],
  ['p50', wide(2)],
  ['peak rate', lower],
  ['p99', narrow],
  ['p90', narrow],
  ['p50', narrow],
  ['CPU time per request', (own, other) => own >= 1.12 * other],
];

function figuresIn(text, model) {
  const [peak, paced] = text.match(new RegExp(`^${model} {2}.*`, 'gm')).map((line) => {
    return line.replaceAll(',', '').split(/ {2,}/).map(parseFloat);
  });
  return { p50: paced[2], p90: paced[3], p99: paced[4], 'peak rate': peak[1], 'CPU time per request': peak[11] };
}

const server = fc.record({
  rate: fc.integer({ min: 5000, max: 15_000 }),
  p99: fc.constantFrom(0.5, 2, 4, 8, 12, 20, 40, 200),
  cpuUs: fc.integer({ min: 8, max: 14 }),
});
const servers = fc.dictionary(fc.constantFrom(...MODELS), server, { minKeys: 2 });
const machine = fc.record({
  normal: fc.nat().map(normals),
  repeats: fc.integer({ min: 1, max: 6 }),
  noise: fc.constantFrom(0, 0.03, 0.2, 0.5),
  tailNoise: fc.constantFrom(0, 0.1, 0.5, 1.5),
});

t.test('where another model looks better, the pick is ahead in a figure that counts more, and says so', (t) =>
  holds(t, 1000, [servers, machine], async (all, options) => {
    const report = simulate(all, options);
    const { model, reason, ties, undecided, verdict } = report.recommendation;
    const text = toText(report);
    const own = figuresIn(text, model);
    for (const rival of Object.keys(all).filter((name) => name !== model)) {
      const other = figuresIn(text, rival);
      const isAhead = ([name]) => (name === 'peak rate' ? own[name] > other[name] : own[name] < other[name]);
      const isCalledClose = new RegExp(`close to those of [^.]*\\b${rival}\\b`).test(reason);
      const isCalledTied =
        verdict !== 'unsure' &&
        ties.some((tie) => tie.model === rival) &&
        !undecided.some((tie) => tie.model === rival);
      for (const [index, [name, isBehind]] of STEPS.entries()) {
        const differs = isBehind(own[name], other[name]) || isBehind(other[name], own[name]);
        if (differs && index < 4) assert.ok(!isCalledTied, `${name} parts it from ${rival}\n${text}`);
        if (!isBehind(own[name], other[name])) continue;
        assert.ok(!isCalledClose, `its ${name} is not close to that of ${rival}\n${text}`);
        assert.ok(STEPS.slice(0, index).some(isAhead), `nothing makes up for the ${name} of ${rival}\n${text}`);
        assert.match(reason, new RegExp(`it is behind in .*${name} \\(`), text);
      }
    }
  }),
);

t.test('a tail that is five times as long loses, also on a machine too busy to confirm it', async (t) => {
  const report = simulate({ sped: {}, amped: {} }, { noise: 0 });
  report.results[0].runs[1].p99Ms = spreadOf([20.1, 38.8, 95]);
  report.results[1].runs[1].p99Ms = spreadOf([4.4, 8.03, 21]);
  const text = toText({ ...report, recommendation: recommend(report.results, 3, 'app') });
  t.match(text, /^Recommended: amped\n.* its p99 is 8.03 ms, against 38.8 ms for sped\.$/m);
  t.match(text, /^The repeats vary too much to be sure that it is ahead of sped\.$/m);
  t.match(text, /^Best p99: amped\. Too noisy to tell: sped\.$/m);
});

t.test('a pick that gives up a sure lead for an unsure one is only a guess', async (t) => {
  const { results } = simulate({ sped: { rate: 30_000 }, amped: {} });
  results[0].runs[1].p99Ms = spreadOf([7, 20, 60]);
  t.match(recommend(results, 3, 'app'), { model: 'amped', verdict: 'unsure', doubts: [/behind sped in peak rate/] });
});

t.test('a figure that the table leaves out decides nothing', async (t) => {
  const { recommendation } = simulate({ sped: { served: 30, p99: 30 }, amped: { served: 30 } }, { noise: 0 });
  t.notMatch(recommendation.reason, /p99/);
});
