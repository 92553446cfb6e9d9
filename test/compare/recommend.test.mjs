import t from 'tap';
import { recommend } from '../../dist/cli/compare/recommend.js';
import { spreadOf } from '../../dist/cli/compare/statistics.js';

const near = (median) => spreadOf([0.98 * median, median, 1.02 * median]);

/** A closed and an open run with the given figures. */
function runs({ rate = 10_000, p90 = 0.2, p99 = 0.5, cpu = 10, peak, paced, connections = 64, workers = null }) {
  const counts = { served: 1000, refusals: 0, errors: 0, outcomes: {} };
  const common = { ...counts, connections, workers, paths: [], clientLimited: false, cpuUs: near(cpu) };
  return [
    { ...common, loop: 'closed', offeredRate: null, rate: near(rate), ...peak },
    { ...common, loop: 'open', offeredRate: 2000, p90Ms: near(p90), p99Ms: near(p99), ...paced },
  ];
}

function pick(figures, repeats = 3) {
  const results = Object.entries(figures).map(([model, each]) => ({
    model,
    failed: null,
    runs: [each].flat().flatMap(runs),
  }));
  return recommend(results, repeats, 'app');
}

t.test('a much shorter tail beats a higher peak', async (t) => {
  const choice = pick({ sped: { p99: 19 }, symped: { rate: 20_000, p99: 18 }, amped: { rate: 15_000, p99: 1 } });
  t.match(choice, { model: 'amped', reason: /p99 is 1 ms, against 19 ms for sped and 18 ms for symped/ });
  t.same(choice.ties, []);
  t.equal(pick({ symped: { p90: 9, p99: 19 }, amped: { p99: 12 } }).model, 'amped', 'also where only p90 shows it');
});

t.test('a tail that is shorter by a time slice does not, but it breaks a tie', async (t) => {
  t.match(pick({ sped: { rate: 20_000, p99: 4.2 }, amped: { p99: 0.9 } }), {
    model: 'sped',
    reason: /In return, it is behind in p99 \(4.2 ms, against 0.9 ms for amped\)/,
  });
  t.match(pick({ sped: { p99: 4.2, cpu: 5 }, amped: { p99: 0.9 } }), { model: 'amped', verdict: 'tied' });
  t.equal(pick({ sped: { p99: 1.1 }, amped: { p99: 0.3 } }).model, 'sped');
});

t.test('a reason names the model that was ahead', async (t) => {
  t.match(pick({ sped: { p99: 10.5 }, symped: { p99: 9, rate: 20_000 }, amped: { p99: 5 } }), {
    model: 'symped',
    reason: /amped's p99 is 5 ms, against 10.5 ms for sped/,
  });
});

t.test('rates within a tenth are a tie, which CPU time breaks', async (t) => {
  const choice = pick({ sped: { cpu: 6 }, amped: { rate: 11_000 }, mp: { rate: 3000, cpu: 1 } });
  t.match(choice, { model: 'sped', reason: /3,000\/s for mp.*6 µs, against 10 µs for amped/ });
  t.same(choice.ties, [{ model: 'amped', workers: null }]);
});

t.test('among equals it is sped, and no other model is called the default', async (t) => {
  t.match(pick({ symped: {}, sped: {} }), { model: 'sped', reason: /close to those of symped, and it is the default/ });
  t.match(pick({ seda: {}, amped: {}, symped: {} }), { model: 'symped', reason: /it has the fewest moving parts/ });
});

t.test('a rate that the client held down is not counted against a model', async (t) => {
  const choice = pick({ sped: { cpu: 6, peak: { clientLimited: true } }, amped: { rate: 12_000 } });
  t.match(choice, { model: 'sped', notes: [/client was the limit for sped/] });
  t.equal(
    pick({ sped: { peak: { clientLimited: true } }, amped: { rate: 12_000 } }).model,
    'amped',
    'unless all else ties',
  );
});

t.test('failures outweigh speed, but shedding at the peak is no failure', async (t) => {
  t.equal(pick({ sped: { rate: 90_000, peak: { errors: 50 } }, mp: {} }).model, 'mp');
  t.equal(pick({ seda: { rate: 90_000, paced: { refusals: 50 } }, mp: {} }).model, 'mp');
  t.equal(pick({ seda: { rate: 90_000, peak: { refusals: 5000 } }, mp: {} }).model, 'seda');
  t.match(pick({ sped: { peak: { errors: 1000 } } }, 1).notes, [/50% of the requests failed/, /one repeat/]);
});

t.test('a sweep is judged at its heaviest, and says where another does better', async (t) => {
  const choice = pick({
    mp: [
      { connections: 2, rate: 20_000 },
      { connections: 512, rate: 2000 },
    ],
    sped: [{ connections: 2 }, { connections: 512 }],
  });
  t.match(choice, { model: 'sped', notes: [/for 512 connections. On 2 connections, mp does better/] });
  t.match(pick({ amped: [{ workers: 2 }, { workers: 4, rate: 20_000 }] }), { model: 'amped', workers: 4 });
});

t.test('nothing measured, nothing recommended', async (t) => {
  t.equal(recommend([{ model: 'sped', failed: 'no', runs: [] }], 3, 'app'), null);
});
