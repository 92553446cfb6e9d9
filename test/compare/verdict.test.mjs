// What a report says of itself.
import t from 'tap';
import { chartsOf } from '../../dist/cli/compare/charts.js';
import { recommend } from '../../dist/cli/compare/recommend.js';
import { spreadOf } from '../../dist/cli/compare/statistics.js';
import { mixRateOf } from '../../dist/cli/compare/summary.js';
import { toText } from '../../dist/cli/compare/text.js';
import { simulate } from './simulation.mjs';

const textOf = (servers, options) => toText(simulate(servers, options));

t.test('a tie is in the headline', async (t) => {
  const text = textOf({ symped: {}, amped: {}, mp: { rate: 3000 } });
  t.match(text, /^Recommended: symped, tied with amped$/m);
  t.match(text, /^Best peak rate: \w+\. Tied: \w+\. Behind: mp\.$/m);
});

t.test('too few repeats, requests, or requests for one route', async (t) => {
  const tooShort = (why) =>
    new RegExp(`^Too short to tell\\n.*${why}.*\\nFailing a longer run, the guess is amped`, 'm');
  const pair = (common) => ({ symped: { ...common, rate: 3000 }, amped: common });
  t.match(textOf(pair({})), /^Recommended: amped$/m);
  t.match(textOf(pair({}), { repeats: 1 }), tooShort('one repeat'));
  t.match(textOf(pair({ served: 30 })), tooShort('timed 30 requests.*--duration-ms to 5000'));
  const routes = [
    { path: '/', served: 3000, p99: 1 },
    { path: '/report', served: 0, p99: 1 },
  ];
  t.match(textOf(pair({ routes })), tooShort('/report 0 times'));
});

t.test('a load without slow requests is named as one', async (t) => {
  const quick = { p99: 1, maxMs: 3 };
  t.match(textOf({ sped: quick, amped: { ...quick, rate: 3000 } }), /^Recommended: sped \(no slow request sampled\)$/m);
});

t.test('slow requests that the peak met, or that the other models met, must have been sampled', async (t) => {
  const spared = /^Too short to tell\nSome requests take 25 ms or more, .* of (\w+) sampled no slow request/m;
  const atPeakOnly = { p99: 1, maxMs: 3, peakMaxMs: 25 };
  t.equal(spared.exec(textOf({ symped: atPeakOnly, amped: atPeakOnly }))?.[1], 'symped');
  t.equal(spared.exec(textOf({ symped: { p99: 20 }, amped: { p99: 20 }, mp: { p99: 1, maxMs: 3 } }))?.[1], 'mp');
});

t.test('where slow requests fill the p99 of all, the quick route decides', async (t) => {
  const server = (p99) => ({
    p99: 22,
    routes: [
      { path: '/slow', served: 150, p99: 22 },
      { path: '/', served: 2850, p99 },
    ],
  });
  const text = textOf({ symped: server(18), amped: server(1) });
  t.match(text, /^Recommended: amped\nAt 2,000 requests\/s its p99 for \/ is/m);
  t.match(text, /^Best p99 for \/slow: \w+\. Tied: \w+\.\nBest p99 for \/: amped\. Behind: symped\.$/m);
});

t.test('the baseline is never recommended, and is given its due', async (t) => {
  const text = textOf({ node: { rate: 30_000, p99: 40 }, sped: {} });
  t.match(text, /^Recommended: sped$/m);
  t.match(text, /^sped against plain node: its peak rate is worse \(.*\) and its p99 is better/m);
  t.equal(simulate({ node: {} }).recommendation, null);
});

t.test('an app or a program stays in one copy unless more do better', async (t) => {
  for (const subject of ['app', 'program']) {
    const options = { subject, noise: 0, tailNoise: 0 };
    const tied = textOf({ symped: {}, sped: {} }, options);
    t.match(tied, /^Recommended: sped, tied with symped$/m);
    t.notMatch(tied, /its own memory/);
    t.match(textOf({ symped: { rate: 20_000 }, sped: {} }, options), /^Recommended: symped$[^]*its own memory/m);
  }
});

t.test('a chart has only the percentiles that the table has', async (t) => {
  const [, { config, summary }] = chartsOf(simulate({ sped: { served: 30 } }));
  t.same(config.data.labels, ['p50', 'p90']);
  t.match(summary, /^The p90/);
});

t.test('a long path has a line of its own, and widens no other', async (t) => {
  const path = `/${'w'.repeat(99)}`;
  const routes = ['/', path].map((name) => ({ path: name, served: 1500, p99: 1 }));
  const text = textOf({ sped: { routes } });
  t.match(text, /^model {1,5}requests/m);
  t.match(text, new RegExp(`^ {2}${path}\\n +[\\d,]+ `, 'm'));
});

t.test('an erratic leader does not shield a model that a steady one beats', async (t) => {
  const { results } = simulate({ symped: { p99: 20 }, amped: {}, auto: { p99: 2 } });
  results[1].runs[1].p99Ms = spreadOf([0.5, 1, 30]);
  t.same(recommend(results, 3, 'app').ties.length, 1);
  t.match(recommend(results, 3, 'app').reason, /ms for symped/);
});

t.test('a figure of 0 is not behind itself', async (t) => {
  t.match(simulate({ sped: { rate: 0 } }, { repeats: 1 }).recommendation, { model: 'sped' });
});

t.test('slow requests that pile up until after the end earn no rate', async (t) => {
  const withSlowInTime = (count) => {
    const parts = [
      { served: 19_900, rate: 19_900 },
      { served: 100, rate: count },
    ];
    return mixRateOf({ served: 20_000, rate: 19_900 + count, parts }, 1000);
  };
  t.equal(withSlowInTime(99), 19_999);
  t.equal(withSlowInTime(49), 10_000);
  const { results } = simulate({ symped: {}, auto: { rate: 20_000 } });
  t.equal(recommend(results, 3, 'app').model, 'auto');
  results[1].runs[0].mixRate = results[0].runs[0].rate;
  t.match(recommend(results, 3, 'app'), { model: 'symped', verdict: 'tied' });
});
