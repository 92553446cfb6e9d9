// The lines of `pentaloop top`, for a screen of any size.
import { sep } from 'node:path';
import { MiB } from '../../rules.js';
import { cutTo, plain, plural } from '../words.js';
import type { Figures, StallRow, WorkerRow } from './figures.js';
import type { RouteRow } from './route-window.js';
import { type Column, table } from './table.js';

export interface Line {
  text: string;
  style?: 'title' | 'alarm';
}

export interface Size {
  columns: number;
  rows: number;
}

/** A title, and rows of which a small screen has only the first. */
interface Section {
  count: number;
  lines(shown: number): string[];
}

const NONE = '-';

const short = (value: number): string => value.toFixed(value >= 99.95 || value === 0 ? 0 : value >= 0.995 ? 1 : 2);
const percent = (share: number | null): string => (share === null ? NONE : `${Math.round(100 * share)}%`);
const megabytes = (bytes: number | null): string => (bytes === null ? NONE : `${Math.round(bytes / MiB)} MB`);
const clock = (time: string): string => new Date(time).toTimeString().slice(0, 8);

function duration(ms: number | null): string {
  if (ms === null) return NONE;
  if (ms < 999.5) return `${short(ms)} ms`;
  if (ms < 120_000) return `${short(ms / 1000)} s`;
  return ms < 7_200_000 ? `${Math.round(ms / 60_000)} min` : `${Math.round(ms / 3_600_000)} h`;
}

/** The column differs from one look at a loop to the next. */
function place(location: string): string {
  const here = process.cwd() + sep;
  return location.slice(location.startsWith(here) ? here.length : 0).replace(/(?<=:\d+):\d+$/, '');
}

function workerName({ workerId, stage, pool }: Pick<WorkerRow, 'workerId' | 'stage'> & { pool?: boolean }): string {
  return stage === null ? `${workerId}${pool ? ' (slow routes)' : ''}` : `${workerId} (${stage})`;
}

const routeColumns = ({ sharesAreEstimates }: Figures): Column<RouteRow>[] => [
  { title: 'ROUTE', text: ({ route }) => route, cut: 'end' },
  { title: 'REQ/S', text: ({ perSecond }) => short(perSecond) },
  { title: 'P50', text: ({ p50Ms }) => duration(p50Ms), drop: 3 },
  { title: 'P99', text: ({ p99Ms }) => duration(p99Ms), drop: 1 },
  { title: 'THREAD', text: ({ threadShare }) => `${sharesAreEstimates ? '~' : ''}${percent(threadShare)}` },
  { title: 'REQUESTS', text: ({ requests }) => String(requests), drop: 4 },
  { title: 'ERRORS', text: ({ errors }) => String(errors), drop: 2 },
];

const WORKERS: Column<WorkerRow>[] = [
  { title: 'WORKER', text: workerName, cut: 'end' },
  { title: 'PID', text: ({ pid }) => String(pid), drop: 2 },
  { title: 'LOAD', text: ({ load, stuck }) => (stuck ? 'stuck' : percent(load)) },
  { title: 'HEAP', text: ({ heapBytes }) => megabytes(heapBytes), drop: 1 },
  { title: 'RSS', text: ({ rssBytes }) => megabytes(rssBytes) },
];

const STALLS: Column<StallRow>[] = [
  { title: 'STALL AT', text: ({ time }) => clock(time), cut: 'end' },
  { title: 'FOR', text: ({ ms, ended }) => `${ended ? '' : '> '}${duration(ms)}` },
  { title: 'WORKER', text: workerName, cut: 'end', drop: 2 },
  { title: 'ROUTE', text: ({ route }) => route ?? NONE, cut: 'end', drop: 1 },
  { title: 'WHERE', text: ({ location }) => (location === null ? NONE : place(location)), cut: 'start' },
];

function sectionOf<Row>(columns: Column<Row>[], rows: Row[], width: number, ifEmpty: string): Section {
  const lines = (shown: number): string[] => {
    if (rows.length === 0) return [ifEmpty];
    const [first, ...others] = columns;
    const title = shown < rows.length ? `${first.title} (${shown}/${rows.length})` : first.title;
    return table([{ ...first, title }, ...others], rows.slice(0, shown), width);
  };
  return { count: rows.length, lines };
}

function heading({ pid, model, uptimeMs, addresses, connections, time }: Figures): string {
  const facts =
    model === null
      ? ['waiting for the program to listen']
      : [`up ${duration(uptimeMs)}`, plural(connections, 'connection'), `model ${model}`];
  return [
    `${clock(time)}  pentaloop ${pid}${addresses.length > 0 ? ` on ${addresses.join(', ')}` : ''}`,
    ...facts,
  ].join(', ');
}

function queueLines({ unaccepted, requests, refused, stages }: Figures['queues']): string[] {
  const waiting = [plural(requests, 'request'), ...(unaccepted === null ? [] : [plural(unaccepted, 'new connection')])];
  const ofStages = stages.map(({ stage, depth, waitMs }) => `${stage} ${depth} (${duration(waitMs)})`);
  const own = `Queued: ${waiting.join(', ')}. Refused: ${refused}.`;
  return stages.length > 0 ? [own, `Queued for stages: ${ofStages.join(', ')}`] : [own];
}

/** On as many lines as it needs. */
function stuckLines(worker: WorkerRow, width: number): string[] {
  if (!worker.stuck) return [];
  const { ms, route, location, inNativeCall } = worker.stuck;
  const unknown = inNativeCall
    ? 'in a native call, whose line shows when it returns'
    : "outside the program's own code";
  const phrases = [
    plain(`Worker ${workerName(worker)} is stuck for ${duration(ms)}`),
    ...(route === null ? [] : [`in ${plain(route)},`]),
    location === null ? unknown : `at ${cutTo(width - 5, plain(place(location)), 'start')}`,
  ];
  return phrases.reduce<string[]>((lines, phrase) => {
    const last = lines.pop();
    if (last === undefined) return [phrase];
    return [...lines, ...(last.length + 1 + phrase.length <= width ? [`${last} ${phrase}`] : [last, `  ${phrase}`])];
  }, []);
}

/** Each section gets a row in turn, and the routes get two. */
function shareOut(sections: Section[], rows: number): number[] {
  const shown = sections.map(() => 0);
  const turns = [0, 1, 2, 0].filter((at) => at < sections.length);
  const total = Math.min(
    rows,
    sections.reduce((sum, { count }) => sum + count, 0),
  );
  for (let turn = 0, given = 0; given < total; turn++) {
    const at = turns[turn % turns.length];
    if (shown[at] < sections[at].count) [given, shown[at]] = [given + 1, shown[at] + 1];
  }
  return shown;
}

/** `notice` says why the figures are not fresh. Without a size, nothing is left out. */
export function viewOf(figures: Figures, size?: Size, notice?: string): Line[] {
  const { columns: width, rows: height } = size ?? { columns: Infinity, rows: Infinity };
  const { routes, workers, stalls, stallMs, queues, uncounted } = figures;
  const stuck = workers.flatMap((worker) => stuckLines(worker, width)).slice(0, Math.max(3, Math.floor(height / 3)));
  const top: Line[] = [
    { text: plain(heading(figures)) },
    ...[...(notice ? [plain(notice)] : []), ...stuck].map((text): Line => ({ text, style: 'alarm' })),
    ...queueLines(queues).map((text) => ({ text: plain(text) })),
    ...uncounted.map((name) => ({ text: plain(`Node itself serves ${name}, so its requests are not counted.`) })),
  ];
  const noStalls = stallMs === 0 ? 'Stalls are not recorded, as timeouts.stallMs is 0.' : 'No stalls so far.';
  // Where not all workers fit, the busiest matter.
  const byLoad = workers.length > height / 4 ? workers.toSorted((a, b) => (b.load ?? 0) - (a.load ?? 0)) : workers;
  const sections = [
    sectionOf(routeColumns(figures), routes, width, 'No requests so far.'),
    sectionOf(WORKERS, byLoad, width, 'No worker is running.'),
    sectionOf(STALLS, stalls, width, noStalls),
  ];
  const least = (): number => sections.reduce((sum, { count }) => sum + 1 + Math.min(1, count), top.length);
  while (sections.length > 1 && least() > height) sections.pop();
  const gap: Line[] = height >= 16 ? [{ text: '' }] : [];
  const shown = shareOut(sections, height - top.length - sections.length * (1 + gap.length));
  const below = sections.flatMap((section, at) => [
    ...gap,
    ...section
      .lines(shown[at])
      .map((text, line): Line => (line === 0 && section.count > 0 ? { text, style: 'title' } : { text })),
  ]);
  return [...top, ...below].slice(0, height).map((line) => ({ ...line, text: cutTo(width, line.text) }));
}
