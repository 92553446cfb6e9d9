// Picks a model. Each criterion in turn drops those that are clearly worse than another of those left.
import type { Model } from '../types/options.js';
import { SLOW_MS, coverageOf } from './coverage.js';
import {
  bestOf,
  candidatesOf,
  cpu,
  failures,
  isBeaten,
  isBehind,
  latency,
  looksBehind,
  peakRate,
  quickestRoute,
  showFigure,
  unservedPercent,
  type Candidate,
  type Criterion,
} from './criteria.js';
import { groupBy, labelOf, plural, runsOf, showList, showNumber, type ModelRun } from './format.js';
import type { Contender, ModelResult, Recommendation, Subject } from './report.js';
import { againstNode } from './standings.js';

interface Step {
  criterion: Criterion;
  entered: Candidate[];
  best: Candidate;
  dropped: Candidate[];
}

interface Judgement {
  all: Candidate[];
  winner: Candidate;
  /** Those that only CPU time or preference has put behind it. */
  ties: Candidate[];
  steps: Step[];
}

/** Among equals: the default, then the fewest moving parts. */
const PREFERENCE: Record<Subject, string[]> = {
  app: ['symped', 'sped', 'amped', 'auto', 'seda', 'mp'],
  program: ['sped', 'symped', 'amped', 'auto', 'seda', 'mp'],
};

const NO_SLOW_REQUEST =
  `Most repeats sampled no slow request, of ${SLOW_MS} ms or more. If the app has such requests, add them to the ` +
  'load: the models differ most in who waits behind them.';

function judge(all: Candidate[], subject: Subject): Judgement {
  const rank = ({ model }: Candidate): number => PREFERENCE[subject].indexOf(model);
  let left = all.filter(({ model }) => model !== 'node').sort((a, b) => rank(a) - rank(b));
  const criteria = [failures, ...quickestRoute(left), latency('p99'), latency('p90'), peakRate, cpu];
  const steps = criteria.map((criterion): Step => {
    const entered = left;
    const best = bestOf(entered, criterion);
    // One repeat proves nothing, and the verdict says so. Its figures are still the best guess.
    const dropped = entered.filter((each) =>
      each.repeats < 2 ? looksBehind(criterion, each, best) : isBeaten(criterion, each, entered),
    );
    left = entered.filter((each) => !dropped.includes(each));
    return { criterion, entered, best, dropped };
  });
  const [winner] = left;
  return { all, winner, ties: steps[steps.length - 1].entered.filter((each) => each !== winner), steps };
}

function explain({ criterion, best, dropped }: Step, winner: Candidate): string {
  const others = showList(dropped.map((other) => `${showFigure(criterion, other)} for ${labelOf(other)}`));
  // The winner may have stayed only because it is erratic. Then its own figure explains nothing.
  const ahead = dropped.every((other) => looksBehind(criterion, other, winner)) ? winner : best;
  const whose = [criterion.when?.(ahead) ?? [], ahead === winner ? 'its' : `${labelOf(ahead)}'s`].flat().join(' ');
  return `${whose.replace(/^its/, 'Its')} ${criterion.name} is ${showFigure(criterion, ahead)}, against ${others}.`;
}

function reasonOf({ winner, ties, steps }: Judgement, subject: Subject): string {
  const sentences = steps.filter(({ dropped }) => dropped.length > 0).map((step) => explain(step, winner));
  const alike = ties.filter((each) => !steps[steps.length - 1].dropped.includes(each));
  if (alike.length > 0) {
    const why = winner.model === PREFERENCE[subject][0] ? 'it is the default' : 'it has the fewest moving parts';
    sentences.push(`Nothing measured sets it apart from ${showList(alike.map(labelOf))}, and ${why}.`);
  }
  return sentences.join(' ') || 'It is the only one that was measured.';
}

/** Who may yet be well ahead of the winner, at a step that both took. A later step does not make up for that. */
function noiseDoubts({ winner, steps }: Judgement): string[] {
  if (winner.repeats < 2) return ['With one repeat the noise is unknown.'];
  const doubts = steps.flatMap(({ criterion, entered }) => {
    const rivals = entered.filter((rival) => isBehind(criterion, winner, rival) === 'maybe');
    return rivals.length > 0 ? `${showList(rivals.map(labelOf))} in ${criterion.name}` : [];
  });
  if (doubts.length === 0) return [];
  return [
    `The repeats vary too much to rule out that ${labelOf(winner)} is well behind ${doubts.join('; or ')}. ` +
      'Raise --repeats or --duration-ms, or use a quieter machine.',
  ];
}

function caveats(runs: ModelRun[], { peak, paced = peak, repeats }: Candidate, doubts: string[]): string[] {
  const limited = [...new Set(runs.filter((run) => run.clientLimited).map(labelOf))];
  const unserved = Math.max(unservedPercent(peak, false), unservedPercent(paced, true));
  return [
    limited.length > 0 &&
      `The client was the limit for ${showList(limited)}, so the true peak may be higher. CPU time per request ` +
        'is the better guide there; with cores to spare, raise --client-threads.',
    unserved >= 1 && `Even under this model, ${showNumber(unserved)}% of the requests failed or were refused.`,
    peak.rate.min === 0 && 'Some repeats ended before any reply had come: raise --duration-ms.',
    repeats < 2 && doubts.length === 0 && 'With one repeat the noise is unknown.',
  ].filter((note) => note !== false);
}

function remarks({ all, winner }: Judgement, subject: Subject): string[] {
  const node = all.find(({ model }) => model === 'node');
  const twins = all.filter(({ peak, twin }) => peak.sameAs && twin);
  const since = subject === 'app' ? 'The app has no stages, so' : 'Under run,';
  return [
    ...(node ? [againstNode(winner, node)] : []),
    ...new Set(
      twins.map(({ model, peak }) => `${since} ${model} is ${peak.sameAs}: both are judged on the repeats of both.`),
    ),
    ...(subject === 'program' && winner.model !== 'sped'
      ? [`Under ${winner.model} the program runs in several copies, and each has its own memory.`]
      : []),
  ];
}

const contenderOf = ({ model, workers }: Candidate): Contender => ({ model, workers });

/** Judges at the most connections and the highest rate. Null if no model was measured. */
export function recommend(results: ModelResult[], repeats: number, subject: Subject = 'app'): Recommendation | null {
  const runs = runsOf(results);
  if (runs.every(({ model }) => model === 'node')) return null;
  const judgements = groupBy(runs, ({ connections }) => String(connections)).map((some) =>
    judge(candidatesOf(groupBy(some, labelOf), repeats), subject),
  );
  const heaviest = judgements.pop() as Judgement;
  const { all, winner, ties, steps } = heaviest;
  const on = ({ peak }: Candidate): string => plural(peak.connections ?? 0, 'connection');
  const elsewhere = judgements
    .filter((other) => ![other.winner, ...other.ties].map(labelOf).includes(labelOf(winner)))
    .map((other) => `This is for ${on(winner)}. On ${on(other.winner)}, ${labelOf(other.winner)} does better.`);

  // The only one that works needs no statistics.
  const contested = steps[1].entered.length > 1;
  const { gaps, metSlowRequests } = coverageOf(winner, all);
  const doubts = contested ? [...gaps, ...noiseDoubts(heaviest)] : [];
  const undecided = ties.filter((each) => steps.some(({ criterion }) => isBehind(criterion, each, winner) === 'maybe'));
  return {
    model: winner.model as Model,
    workers: winner.workers,
    reason: reasonOf(heaviest, subject),
    ties: ties.map(contenderOf),
    notes: [
      ...elsewhere,
      ...caveats(runs, winner, doubts),
      ...(contested ? [] : gaps),
      ...(metSlowRequests === false && gaps.length === 0 ? [NO_SLOW_REQUEST] : []),
      ...remarks(heaviest, subject),
    ],
    verdict: doubts.length > 0 ? 'unsure' : ties.length > undecided.length ? 'tied' : 'clear',
    doubts,
    undecided: undecided.map(contenderOf),
    metSlowRequests: contested ? (metSlowRequests ?? null) : null,
  };
}
