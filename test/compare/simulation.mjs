// Comparisons of made-up servers, whose true figures are known.
import { recommend } from '../../dist/compare/recommend.js';
import { spreadOf } from '../../dist/compare/statistics.js';
import { noiseSource } from '../support/bytes.mjs';

/** Returns a function that gives standard normal numbers. */
export function normals(seed) {
  const next = noiseSource(seed);
  let [bytes, at] = [Buffer.alloc(0), 0];
  const uniform = () => {
    if (at === bytes.length) [bytes, at] = [next(4096), 0];
    return (bytes.readUInt32LE((at += 4) - 4) + 0.5) / 2 ** 32;
  };
  return () => Math.sqrt(-2 * Math.log(uniform())) * Math.cos(2 * Math.PI * uniform());
}

/** `noise` is the deviation of a rate's logarithm from one repeat to the next. A tail varies `tailNoise`. */
function runsOf(server, { normal, repeats, noise, tailNoise }) {
  const { rate = 10_000, p99 = 8, maxMs = 25, peakMaxMs = maxMs, served = 3000, routes = [] } = server;
  const measured = (truth, deviation) =>
    spreadOf(Array.from({ length: repeats }, () => truth * Math.exp(deviation * normal())));
  const counts = (count) => ({ served: count * repeats, refusals: 0, errors: 0, outcomes: {} });
  const figures = (tail, count) => ({
    ...counts(count),
    rate: measured(rate, noise),
    p50Ms: measured(tail / 40, noise),
    p90Ms: measured(0.5, noise),
    p99Ms: measured(tail, tailNoise),
  });
  const common = { connections: 64, workers: null, cpuUs: measured(10, noise), percentiles: [], paths: [] };
  const paths = routes.map((route) => ({ path: route.path, ...figures(route.p99, route.served) }));
  return [
    { ...common, ...figures(p99, 15_000), loop: 'closed', offeredRate: null, maxMs: measured(peakMaxMs, 0) },
    { ...common, ...figures(p99, served), loop: 'open', offeredRate: served / 1.5, maxMs: measured(maxMs, 0), paths },
  ];
}

/** `servers` is `{ [model]: its true figures }`. */
export function simulate(servers, { normal = normals(1), repeats = 3, noise = 0.03, tailNoise = 0.1, subject } = {}) {
  const results = Object.entries(servers).map(([model, server]) => {
    const runs = runsOf(server, { normal, repeats, noise, tailNoise });
    return { model, sameAs: server.sameAs, failed: null, runs };
  });
  const options = { client: 'http', method: 'GET', paths: [], repeats, durationMs: 1500 };
  const machine = { cpu: 'none', cpus: 2, node: 'v20' };
  return { app: 'made up', machine, options, results, recommendation: recommend(results, repeats, subject) };
}
