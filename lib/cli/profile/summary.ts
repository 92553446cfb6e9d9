// A profile by route and function, in the words that the terminal and the page share.
import { isAbsolute, relative, sep } from 'node:path';
import { isOwn } from '../../monitoring/frames.js';
import { plural } from '../words.js';
import { type Fn, GARBAGE, OUTSIDE, type Profile, type Stack, UNKNOWN } from './profile.js';

export interface Cost {
  fn: Fn;
  /** In the function itself. */
  self: number;
  /** For a function that is not the program's: the one of the program's that most of it comes from. */
  caller: Fn | undefined;
}

export interface Row {
  name: string;
  weight: number;
  stacks: Stack[];
}

const LAST_ROWS = [UNKNOWN, OUTSIDE, GARBAGE];

export const weightOf = (stacks: Stack[]): number => stacks.reduce((sum, { weight }) => sum + weight, 0);
export const isRoute = ({ name }: Row): boolean => !LAST_ROWS.includes(name);

/** The heaviest first. */
function groups<Key>(stacks: Stack[], keyOf: (stack: Stack) => Key): { key: Key; weight: number; stacks: Stack[] }[] {
  const byKey = new Map<Key, Stack[]>();
  for (const stack of stacks) {
    const key = keyOf(stack);
    if (!byKey.get(key)?.push(stack)) byKey.set(key, [stack]);
  }
  const all = Array.from(byKey, ([key, own]) => ({ key, weight: weightOf(own), stacks: own }));
  return all.sort((a, b) => b.weight - a.weight);
}

/** The routes, the heaviest first, and then the rest. */
export function rowsOf({ stacks, unit }: Profile): Row[] {
  const rows = groups(stacks, ({ row }) => row).map(({ key: name, ...rest }) => ({ name, ...rest }));
  const always = unit === 'ms' ? [OUTSIDE, GARBAGE] : [];
  const empty = always.filter((name) => !rows.some((row) => row.name === name));
  return [...rows, ...empty.map((name) => ({ name, weight: 0, stacks: [] }))].sort(
    (a, b) => LAST_ROWS.indexOf(a.name) - LAST_ROWS.indexOf(b.name),
  );
}

export function costsOf({ stacks }: Row): Cost[] {
  return groups(stacks, ({ frames }) => frames[frames.length - 1]).map(({ key: fn, weight: self, stacks: own }) => {
    const [{ key: caller }] = groups(own, ({ frames }) => frames.findLast(({ origin }) => origin === 'program'));
    return { fn, self, caller: caller?.file === fn.file && caller.line === fn.line ? undefined : caller };
  });
}

/** From the working directory if it is below that, and a library's from its package's name on. */
export function placeOf({ name, file, line, origin }: Fn): string {
  const near = isAbsolute(file) ? relative(process.cwd(), file) : file;
  let path = near.startsWith('..') ? file : near;
  if (origin === 'library') path = file.split(`${sep}node_modules${sep}`).slice(1).at(-1) ?? path;
  if (origin === 'runtime' && isOwn(file)) path = `pentaloop/${relative(`${__dirname}/../..`, file)}`;
  if (path === '') return name.startsWith('(') ? '' : 'built in';
  return line > 0 ? `${path}:${line}` : path;
}

export const showShare = (share: number): string => `${(100 * (share || 0)).toFixed(1)}%`;

/** The page has a copy of its text, so it may name nothing outside itself. */
export function showAmount(amount: number, unit: Profile['unit']): string {
  if (unit === 'ms') return amount < 1000 ? `${Math.round(amount)} ms` : `${(amount / 1000).toFixed(2)} s`;
  return amount < 2 ** 20 ? `${Math.round(amount / 1024)} KiB` : `${(amount / 2 ** 20).toFixed(1)} MiB`;
}

export function headlineOf({ pid, unit, stacks, threads, durationMs }: Profile): string {
  const total = showAmount(weightOf(stacks), unit);
  const where = `${plural(threads, 'worker')} of server ${pid}`;
  const time = `${(durationMs / 1000).toFixed(1)} s`;
  return unit === 'ms'
    ? `In ${time}, ${where} used ${total} of CPU.`
    : `Of what ${where} allocated in ${time}, about ${total} is still alive.`;
}

export function notesOf(profile: Profile): string[] {
  const rows = rowsOf(profile);
  const quiet = profile.unit === 'ms' ? 'No request was seen at work.' : 'No request was seen to keep memory.';
  const unknown = `"${UNKNOWN}" may belong to requests, but the samples do not tell to which.`;
  const isFelt = ({ name, weight }: Row): boolean => name === UNKNOWN && weight > 0.02 * weightOf(profile.stacks);
  return [
    ...(rows.some((row) => isRoute(row) || isFelt(row)) ? [] : [`${quiet} Profile the server while it has traffic.`]),
    ...(rows.some(isFelt) ? [unknown] : []),
    ...profile.notes,
  ];
}
