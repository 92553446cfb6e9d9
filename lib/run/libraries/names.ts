// Gives a store the same name in every copy: from the lines of the program that made it, its settings, and failing
// those its turn. Where that could pair two different stores, it gets no name.
import { isAbsolute } from 'node:path';
import { isOfProgram, mapIfLoaded } from '../../monitoring/frames.js';
import { callers, siteOf } from '../once/calls.js';
import { isStart } from '../once/cause.js';
import { say, sayUnshared } from './notes.js';
import { peers } from './peers.js';
import { stage } from './stage.js';

const MOST_FRAMES = 40;
/** What has a name is kept for good, and a program may make a store for each request. */
const MOST_NAMES = 10_000;

export interface Name {
  library: string;
  id: string;
  /** For reports: "the one made at app.js:7". */
  label: string;
}

const turns = new Map<string, number>();
let named = 0;

/** For what the program is making now. `settings` are JSON. */
export function nameOf(library: string, ...settings: unknown[]): Name | undefined {
  if (named >= MOST_NAMES && peers.isFirst) return undefined;
  const all = callers(MOST_FRAMES).filter((frame) => !frame.isAsync && isAbsolute(frame.file) && isOfProgram(frame));
  // A module's body runs once, whoever loads it and whenever.
  const body = all.findIndex((frame) => frame.isModuleBody);
  const frames = body < 0 ? all : all.slice(0, body + 1);
  const at = frames.length > 0 ? ` at ${frames[0].file}:${mapIfLoaded(frames[0]).line}` : '';
  if (stage.hasClients && body < 0 && !isStart()) {
    // Copies get different requests, so this may be for one tenant, and the first copy's for another.
    return void sayUnshared(library, `one was made${at} after requests had begun. Make it as the program starts`);
  }
  const kind = JSON.stringify([library, siteOf(frames), settings]);
  const turn = turns.get(kind) ?? 0;
  turns.set(kind, turn + 1);
  named++;
  if (turn === 1 && !peers.isFirst) {
    say(`${library} has several alike, made${at}. Each copy has to make them in the same order, which pairs them`);
  }
  return { library, id: `${kind}${turn}`, label: `the one made${at}` };
}

export function sayUnpaired({ library, label }: Name): void {
  sayUnshared(library, `the first copy has nothing like ${label}`);
}
