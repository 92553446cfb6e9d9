// Says which model is picked and why, and how sure that is.
import type { Model } from '../../types/options.js';
import { SLOW_MS, coverageOf } from './coverage.js';
import {
  candidatesOf,
  isBehind,
  bestOf,
  looksBehind,
  showFigure,
  unservedPercent,
  countOf,
  type Candidate,
} from './criteria.js';
import {
  capitalise,
  describeUnserved,
  groupBy,
  isAlias,
  labelOf,
  plural,
  runsOf,
  showList,
  showNumber,
  type ModelRun,
} from './format.js';
import { pick, type Choice, type Step } from './pick.js';
import type { Contender, ModelResult, Recommendation, Subject } from './report.js';
import { againstNode } from './standings.js';

const NO_SLOW_REQUEST =
  `Most repeats sampled no slow request, of ${SLOW_MS} ms or more. If the app has such requests, add them to the ` +
  'load: the models differ most in who waits behind them.';

function explain({ criterion, best, dropped }: Step, winner: Candidate): string {
  const others = showList(dropped.map((other) => `${showFigure(criterion, other)} for ${labelOf(other)}`));
  // The winner may be within the margin both of the best and of those dropped. Then its own figure explains nothing.
  const ahead = dropped.every((other) => looksBehind(criterion, other, winner)) ? winner : best;
  const whose = [criterion.when?.(ahead) ?? [], ahead === winner ? 'its' : `${labelOf(ahead)}'s`].flat().join(' ');
  return `${whose.startsWith('its') ? capitalise(whose) : whose} ${criterion.name} is ${showFigure(criterion, ahead)}, against ${others}.`;
}

/** Each figure in which another model looks better than the winner, so that the tables hold no surprise. */
function costsOf({ winner, steps }: Choice): string[] {
  const clauses = steps.flatMap(({ criterion }) => {
    const best = bestOf(steps[0].entered, criterion);
    if (!looksBehind(criterion, winner, best)) return [];
    return `${criterion.name} (${showFigure(criterion, winner)}, against ${showFigure(criterion, best)} for ${labelOf(best)})`;
  });
  return clauses.length > 0 ? [`In return, it is behind in ${showList([...new Set(clauses)])}.`] : [];
}

function reasonOf(picked: Choice): string {
  const { winner, steps, alike } = picked;
  const sentences = steps.filter(({ dropped }) => dropped.length > 0).map((step) => explain(step, winner));
  if (alike.length > 0) {
    const why = winner.model === 'sped' ? 'it is the default' : 'it has the fewest moving parts';
    sentences.push(`Its figures are close to those of ${showList(alike.map(labelOf))}, and ${why}.`);
  }
  return [...sentences, ...costsOf(picked)].join(' ') || 'It is the only model that was measured.';
}

/** Who may yet be well ahead of the winner, at a step that both took. A later step does not make up for that. */
function noiseDoubts({ winner, proofs }: Choice): string[] {
  if (winner.repeats < 2) return ['With one repeat the noise is unknown.'];
  const doubts = proofs.flatMap(({ criterion, entered }) => {
    const rivals = entered.filter((rival) => isBehind(criterion, winner, rival) !== 'no');
    return rivals.length > 0 ? `${showList(rivals.map(labelOf))} in ${criterion.name}` : [];
  });
  if (doubts.length === 0) return [];
  return [
    `The repeats vary too much to rule out that ${labelOf(winner)} is the wrong choice: it may be well behind ` +
      `${doubts.join('; or ')}. Raise --repeats or --duration-ms, or use a quieter machine.`,
  ];
}

/** The paths of which a model served no request at all. They have no latency, and so no line in a chart. */
function unservedPaths(runs: ModelRun[]): string[] {
  const entrants = groupBy(runs, labelOf);
  return runs[0].paths.flatMap(({ path }, index) => {
    const partsOf = (some: ModelRun[]): ModelRun['paths'] => some.map(({ paths }) => paths[index]);
    const failing = entrants.filter(
      (own) => partsOf(own).every(({ served }) => served === 0) && partsOf(own).some(countOf),
    );
    if (failing.length === 0) return [];
    const who = failing.length === entrants.length ? 'every model' : showList(failing.map(([run]) => labelOf(run)));
    return `Under ${who}, ${describeUnserved(path, partsOf(failing.flat()))}.`;
  });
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

function remarks({ all, winner }: Choice, results: ModelResult[], subject: Subject): string[] {
  const node = all.find(({ model }) => model === 'node');
  const aliases = results.filter((result) => isAlias(result, results));
  const since = subject === 'app' ? 'The app has no stages, so' : 'Under run,';
  const hasOneCopy = winner.model === 'sped' || (winner.workers === 1 && ['symped', 'amped'].includes(winner.model));
  return [
    ...(node ? [againstNode(winner, node)] : []),
    ...aliases.map(({ model, sameAs }) => `${since} ${model} is the same server as ${sameAs}, and has its figures.`),
    ...(hasOneCopy
      ? []
      : [`Under ${winner.model} the ${subject} runs in several copies, and each has its own memory.`]),
  ];
}

const contenderOf = ({ model, workers }: Candidate): Contender => ({ model, workers });

/** Judges at the most connections and the highest rate. Null if no model was measured. */
export function recommend(results: ModelResult[], repeats: number, subject: Subject): Recommendation | null {
  const runs = runsOf(results);
  if (runs.every(({ model }) => model === 'node')) return null;
  const picks = groupBy(runs, ({ connections }) => String(connections)).map((some) =>
    pick(candidatesOf(groupBy(some, labelOf), repeats)),
  );
  const heaviest = picks.pop() as Choice;
  const { all, winner, ties, steps, proofs } = heaviest;
  const on = ({ peak }: Candidate): string => plural(peak.connections ?? 0, 'connection');
  const elsewhere = picks
    .filter((other) => ![other.winner, ...other.ties].map(labelOf).includes(labelOf(winner)))
    .map((other) => `This is for ${on(winner)}. On ${on(other.winner)}, ${labelOf(other.winner)} does better.`);

  // The only one that works needs no statistics.
  const contested = steps[1].entered.length > 1;
  const { gaps, metSlowRequests } = coverageOf(winner, all);
  const doubts = contested ? [...gaps, ...noiseDoubts(heaviest)] : [];
  const undecided = ties.filter((each) => proofs.some(({ criterion }) => isBehind(criterion, each, winner) !== 'no'));
  return {
    model: winner.model as Model,
    workers: winner.workers,
    reason: reasonOf(heaviest),
    ties: ties.map(contenderOf),
    notes: [
      ...unservedPaths(runs),
      ...elsewhere,
      ...caveats(runs, winner, doubts),
      ...(contested ? [] : gaps),
      ...(metSlowRequests === false && gaps.length === 0 ? [NO_SLOW_REQUEST] : []),
      ...remarks(heaviest, results, subject),
    ],
    verdict: doubts.length > 0 ? 'unsure' : ties.length > undecided.length ? 'tied' : 'clear',
    doubts,
    undecided: undecided.map(contenderOf),
    metSlowRequests: contested ? (metSlowRequests ?? null) : null,
  };
}
