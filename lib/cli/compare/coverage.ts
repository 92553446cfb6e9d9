// Whether the latency of a comparison rests on enough requests, and on the slow ones among them.
import { REQUESTS_FOR_P99, countOf, timedOf, type Candidate } from './criteria.js';
import { labelOf, plural, showList, showNumber, type ModelRun } from './format.js';
import type { Figures } from './report.js';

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

export const isRare = (route: Figures, repeats: number): boolean => countOf(route) < REQUESTS_FOR_ROUTE * repeats;

/** One that closes every gap. The peak has sent enough requests to show the share of all but the rarest routes. */
function durationNeededMs(peak: ModelRun, paced: ModelRun): number {
  const forRoutes = peak.paths.map((route) => ((REQUESTS_FOR_ROUTE + 1) * countOf(peak)) / Math.max(1, countOf(route)));
  const forP99 = (REQUESTS_FOR_P99 * countOf(paced)) / Math.max(1, timedOf(paced));
  return 1000 * Math.ceil(Math.max(forP99, ...forRoutes) / (paced.offeredRate ?? 1));
}

function thinSamples({ peak, repeats }: Candidate, paced: ModelRun): string[] {
  const inRepeat = timedOf(paced) / repeats;
  const rare = paced.paths.length > 1 ? paced.paths.filter((route) => isRare(route, repeats)) : [];
  const counts = rare.map((route) => `${route.path} ${plural(countOf(route) / repeats, 'time')}`);
  const named = counts.length > NAMED_ROUTES ? [...counts.slice(0, NAMED_ROUTES), 'other routes as rarely'] : counts;
  const lacks = [
    inRepeat < REQUESTS_FOR_P99 && `timed ${plural(inRepeat, 'request')}, where a p99 takes ${REQUESTS_FOR_P99}`,
    rare.length > 0 && `asked for ${showList(named)}, where a route takes ${REQUESTS_FOR_ROUTE}`,
  ].filter((lack) => lack !== false);
  if (lacks.length === 0) return [];
  return [
    `A repeat of the latency ${lacks.join(', and ')}. Raise --duration-ms to ${durationNeededMs(peak, paced)} or more.`,
  ];
}

/** In every repeat, and far beyond the usual wait, so that it is neither a hiccup nor a queue. */
function hasSlowRequests(run: ModelRun | undefined): boolean {
  return Boolean(run?.maxMs && run.p50Ms && run.maxMs.min >= Math.max(2 * SLOW_MS, 10 * run.p50Ms.median));
}

export function coverageOf(winner: Candidate, all: Candidate[]): Coverage {
  const { paced } = winner;
  if (!paced) return { gaps: [] };
  const gaps = thinSamples(winner, paced);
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
