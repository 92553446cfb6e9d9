import t from 'tap';
import { recommend } from '../../dist/compare/recommend.js';

const near = (median, noise = 0.02) => ({ median, min: median * (1 - noise), max: median * (1 + noise) });

/** A closed and an open run with the given figures. */
function runs({ rate = 10_000, noise, p90 = 0.2, p99 = 0.5, cpu = 10, peak, paced, connections = 64, workers = null }) {
  const common = { connections, workers, served: 1000, refusals: 0, errors: 0, clientLimited: false, cpuUs: near(cpu) };
  return [
    { ...common, loop: 'closed', offeredRate: null, rate: near(rate, noise), ...peak },
    { ...common, loop: 'open', offeredRate: 2000, p90Ms: near(p90), p99Ms: near(p99), ...paced },
  ];
}

function pick(figures, repeats = 3) {
  const results = Object.entries(figures).map(([model, each]) => ({
    model,
    failed: null,
    runs: [each].flat().flatMap(runs),
  }));
  return recommend(results, repeats);
}

t.test('a much shorter tail beats a higher peak', async (t) => {
  const choice = pick({ sped: { p99: 19 }, symped: { rate: 20_000, p99: 18 }, amped: { rate: 15_000, p99: 1 } });
  t.match(choice, { model: 'amped', reason: /p99 is 1 ms, against 18 ms for symped and 19 ms for sped/ });
  t.same(choice.ties, []);
  t.equal(pick({ symped: { p90: 9, p99: 19 }, amped: { p99: 12 } }).model, 'amped', 'also where only p90 shows it');
});

t.test('a tail that is shorter by a hair, or only in some repeats, does not', async (t) => {
  t.equal(pick({ sped: { rate: 20_000, p99: 1.5 }, amped: { p99: 0.3 } }).model, 'sped');
  const erratic = { p99Ms: { median: 9, min: 0.4, max: 12 } };
  t.equal(pick({ sped: { rate: 20_000, paced: erratic }, amped: {} }).model, 'sped');
});

t.test('a time slice in the tail is noise, and a reason names the model that was ahead', async (t) => {
  t.equal(pick({ sped: { rate: 20_000, p99: 4.2 }, amped: { p99: 0.9 } }).model, 'sped');
  const erratic = { p99Ms: { median: 9, min: 0.4, max: 12 } };
  t.match(pick({ sped: { p99: 9 }, symped: { paced: erratic }, amped: {} }), {
    model: 'symped',
    reason: /amped's p99 is 0.5 ms, against 9 ms for sped/,
  });
});

t.test('rates whose ranges overlap are a tie, which CPU time breaks', async (t) => {
  const choice = pick({ sped: { noise: 0.2, cpu: 6 }, amped: { rate: 12_000 }, mp: { rate: 3000, cpu: 1 } });
  t.match(choice, { model: 'sped', reason: /3,000\/s for mp.*6 µs, against 10 µs for amped/ });
  t.same(choice.ties, [{ model: 'amped', workers: null }]);
  t.match(pick({ seda: {}, amped: {}, symped: {} }), { model: 'symped', reason: /Nothing measured sets it apart/ });
});

t.test('a rate that the client held down is not counted against a model', async (t) => {
  const choice = pick({ sped: { cpu: 6, peak: { clientLimited: true } }, amped: { rate: 12_000 } });
  t.match(choice, { model: 'sped', notes: [/client was the limit for sped/] });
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
  t.equal(recommend([{ model: 'sped', failed: 'no', runs: [] }], 3), null);
});
