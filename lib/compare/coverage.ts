// Whether the latency of a comparison rests on enough requests, and on the slow ones among them.
import { REQUESTS_FOR_P99, countOf, type Candidate } from './criteria.js';
import { labelOf, plural, showList, showNumber, type ModelRun } from './format.js';

export interface Coverage {
  /** Each is a reason why the comparison cannot tell. */
  gaps: string[];
  /** Undefined where that is not known. */
  metSlowRequests?: boolean;
}

/** Beyond a time slice or two, which any request may lose on a shared CPU. */
export const SLOW_MS = 10;
const REQUESTS_FOR_ROUTE = 5;
const NAMED_ROUTES = 3;

function thinSamples(paced: ModelRun, repeats: number): string[] {
  const inRepeat = countOf(paced) / repeats;
  const rare = (paced.paths ?? []).filter((route) => countOf(route) < REQUESTS_FOR_ROUTE * repeats);
  const counts = rare.map((route) => `${route.path} ${plural(countOf(route), 'time')}`);
  const named = counts.length > NAMED_ROUTES ? [...counts.slice(0, NAMED_ROUTES), 'other routes as rarely'] : counts;
  return [
    inRepeat < REQUESTS_FOR_P99 &&
      `A repeat timed ${plural(Math.round(inRepeat), 'request')}, and a p99 takes ${REQUESTS_FOR_P99}: raise ` +
        `--duration-ms to ${Math.ceil(REQUESTS_FOR_P99 / (paced.offeredRate ?? 1)) * 1000} or more.`,
    rare.length > 0 &&
      paced.paths.length > 1 &&
      `While latency was measured, each model was asked for ${showList(named)}. A route needs ` +
        `${REQUESTS_FOR_ROUTE} requests in each repeat: raise --duration-ms, or its weight.`,
  ].filter((gap) => gap !== false);
}

/** In every repeat, and far beyond the usual wait, so that it is neither a hiccup nor a queue. */
function hasSlowRequests(run: ModelRun | undefined): boolean {
  return Boolean(run?.maxMs && run.p50Ms && run.maxMs.min >= Math.max(2 * SLOW_MS, 10 * run.p50Ms.median));
}

export function coverageOf(winner: Candidate, all: Candidate[]): Coverage {
  const { paced, repeats } = winner;
  if (!paced) return { gaps: [] };
  const gaps = thinSamples(paced, repeats);
  if (!paced.maxMs) return { gaps };
  const metSlowRequests = paced.maxMs.median >= SLOW_MS;
  // A slow request takes its own time under any model. One that shows none has been spared them: the peak sends far
  // more requests, and an app that is slow on every nth call of a worker is so less often the more workers it has.
  const witnesses = (['paced', 'peak'] as const)
    .map((load) => all.map((each) => each[load]).filter(hasSlowRequests))
    .find((runs) => runs.length > all.length / 2);
  if (witnesses && !metSlowRequests) {
    const slowMs = Math.min(...witnesses.map((run) => run?.maxMs?.min ?? Infinity));
    gaps.push(
      `Some requests take ${showNumber(slowMs)} ms or more, but most repeats of the latency of ${labelOf(winner)} ` +
        'sampled no slow request: raise --duration-ms or --rate.',
    );
  }
  return { gaps, metSlowRequests };
}
