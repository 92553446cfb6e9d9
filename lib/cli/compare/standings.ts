// Sentences that say which differences in a report are more than noise.
import { isRare } from './coverage.js';
import {
  bestOf,
  candidatesOf,
  failures,
  isBeaten,
  isBehind,
  isSampled,
  latency,
  medianOf,
  peakRate,
  quickestRoute,
  showFigure,
  type Candidate,
  type Criterion,
} from './criteria.js';
import { labelOf, showList, type ModelRun } from './format.js';

function standing(criterion: Criterion, all: Candidate[]): string[] {
  const measured = all.filter((each) => !Number.isNaN(medianOf(criterion, each)));
  if (measured.length < 2) return [];
  const best = bestOf(measured, criterion);
  const placeOf = (one: Candidate): ReturnType<typeof isBehind> =>
    isBeaten(criterion, one, measured) ? 'yes' : isBehind(criterion, one, best);
  const clause = (answer: ReturnType<typeof isBehind>, words: string): string => {
    const some = measured.filter((each) => each !== best && placeOf(each) === answer);
    return some.length > 0 ? ` ${words}: ${showList(some.map(labelOf))}.` : '';
  };
  const others = clause('no', 'Tied') + clause('maybe', 'Too noisy to tell') + clause('yes', 'Behind');
  return [`Best ${criterion.name}: ${labelOf(best)}.${others}`];
}

/** Of one load: of its rate, or of the latency of each route. */
export function standingsOf(runs: ModelRun[], repeats: number): string[] {
  if (repeats < 2) return [];
  const all = candidatesOf(
    runs.map((run) => [run, run]),
    repeats,
  );
  const [{ loop, paths }] = runs;
  if (loop !== 'open') return standing(peakRate, all);
  const routes = paths.length > 1 ? paths : [runs[0]];
  return routes.flatMap((route, index) => {
    if (isRare(route, repeats)) return [];
    const percentile = isSampled(route, 99, repeats) ? 99 : 50;
    return standing(latency(percentile, 'path' in route ? { index, path: route.path } : undefined), all);
  });
}

/** Says so, too, where Node does better. */
export function againstNode(winner: Candidate, node: Candidate): string {
  const hasTail = winner.paced && isSampled(winner.paced, 99, winner.repeats);
  const [tail = latency(hasTail ? 99 : 50)] = quickestRoute([winner, node]);
  const clauses = [failures, peakRate, tail].flatMap((criterion) => {
    if ([winner, node].some((each) => !criterion.of(each))) return [];
    const [own, nodes] = [isBehind(criterion, winner, node), isBehind(criterion, node, winner)];
    const level = own === 'no' && nodes === 'no';
    if (criterion.exact && level) return [];
    const finding =
      own === 'yes' ? 'is worse' : nodes === 'yes' ? 'is better' : level ? 'ties' : 'is too noisy to tell';
    return `its ${criterion.name} ${finding} (${showFigure(criterion, winner)} to ${showFigure(criterion, node)})`;
  });
  return `${labelOf(winner)} against plain node: ${showList(clauses)}.`;
}
