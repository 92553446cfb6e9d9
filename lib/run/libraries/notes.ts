// What is said about libraries. The first copy says it all, and each thing once.
import { report } from '../../report.js';
import { setImmediate } from '../../timers.js';
import { peers } from './peers.js';

const said = new Set<string>();
/** The libraries that have something to share, and are yet to be named. */
const unnamed = new Map<string, (() => boolean)[]>();
let hasAnnounced = false;

export function say(text: string): void {
  if (said.has(text)) return;
  said.add(text);
  if (peers.isFirst) report('%s', text);
  else peers.post(0, 'say', text);
}
peers.on('say', (_from, text: string) => say(text));

export function sayUnshared(library: string, why: string): void {
  say(`each copy has its own memory of ${library}, because ${why}`);
}

/** `holds` is asked when the line is written, as a program may put another store in the place of this one. */
export function noteShared(library: string, holds = (): boolean => true): void {
  if (!peers.isFirst || said.has(library)) return;
  if (hasAnnounced && unnamed.size === 0) setImmediate(announce);
  unnamed.set(library, [...(unnamed.get(library) ?? []), holds]);
}

export function announce(): void {
  hasAnnounced = true;
  const names = [...unnamed].flatMap(([name, checks]) => (checks.some((holds) => holds()) ? name : []));
  unnamed.clear();
  for (const name of names) said.add(name);
  if (names.length > 0) report('the copies share what these keep in memory: %s', names.sort().join(', '));
}
