// Comparisons of made-up servers, whose true figures are known.
import { recommend } from '../../dist/cli/compare/recommend.js';
import { spreadOf } from '../../dist/cli/compare/statistics.js';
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
  const { cpuUs = 10, workers = null, clientLimited = false } = server;
  const measured = (truth, deviation) =>
    spreadOf(Array.from({ length: repeats }, () => truth * Math.exp(deviation * normal())));
  const figures = (tail, count) => {
    const at = { 50: measured(tail / 40, noise), 90: measured(0.5, noise), 99: measured(tail, tailNoise) };
    return {
      ...{ served: count * repeats, refusals: 0, errors: 0, outcomes: { 200: count * repeats } },
      ...{ rate: measured(rate, noise), p50Ms: at[50], p90Ms: at[90], p99Ms: at[99], p999Ms: at[99] },
      percentiles: Object.entries(at).map(([percentile, { median, min, max }]) => {
        return { percentile: Number(percentile), medianMs: median, minMs: min, maxMs: max };
      }),
    };
  };
  const costs = { cpuUs: measured(cpuUs, noise), memoryBytes: measured(2 ** 30, noise), stalls: 0 };
  const common = { ...costs, connections: 64, workers, clientLimited, mixRate: null };
  const load = (count, slowestMs) => ({
    ...figures(p99, count),
    maxMs: measured(slowestMs, 0),
    paths: routes.map((route) => ({ path: route.path, ...figures(route.p99, route.served), maxMs: null })),
  });
  return [
    { ...common, ...load(15_000, peakMaxMs), loop: 'closed', offeredRate: null },
    { ...common, ...load(served, maxMs), loop: 'open', offeredRate: served / 1.5 },
  ];
}

/** `servers` is `{ [model]: its true figures }`, or a list of those for a model with several numbers of workers. */
export function simulate(
  servers,
  { normal = normals(1), repeats = 3, noise = 0.03, tailNoise = 0.1, subject = 'app' } = {},
) {
  const results = Object.entries(servers).map(([model, server]) => {
    const runs = [server].flat().flatMap((each) => runsOf(each, { normal, repeats, noise, tailNoise }));
    return { model, sameAs: server.sameAs, failed: null, runs };
  });
  const options = { client: 'http', subject, method: 'GET', paths: [], repeats, durationMs: 1500 };
  const machine = { cpu: 'none', cpus: 2, node: 'v20' };
  return { app: 'made up', machine, options, results, recommendation: recommend(results, repeats, subject) };
}
