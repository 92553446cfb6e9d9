// Gives a store the same name in every copy: from the lines of the program that made it, its settings, and failing
// those its turn. Where that could pair two different stores, it gets no name.
import { findSourceMap } from 'node:module';
import { dirname, sep } from 'node:path';
import { fileURLToPath } from 'node:url';
import { isStart } from '../once/cause.js';
import { say, sayUnshared } from './notes.js';
import { peers } from './peers.js';
import { stage } from './stage.js';

const OWN_FILES = dirname(dirname(__dirname)) + sep;
const MOST_FRAMES = 40;
/** What has a name is kept for good, and a program may make a store for each request. */
const MOST_NAMES = 10_000;

export interface Name {
  library: string;
  id: string;
  /** For reports: "the one made at app.js:7". */
  label: string;
}

type Frame = NodeJS.CallSite & { getEnclosingLineNumber(): number; getEnclosingColumnNumber(): number };

const turns = new Map<string, number>();
let named = 0;
let programPackage: string | undefined;

const packageOf = (file: string): string | undefined => /^.*\/node_modules\/(@[^/]+\/)?[^/]+\//.exec(file)?.[0];

/** A program that is itself installed lies in node_modules too. */
export function noteProgram(script: string): void {
  try {
    programPackage = packageOf(require.resolve(script));
  } catch {
    // Node will tell why the script cannot be loaded.
  }
}

export function isProgramFile(file: string): boolean {
  return file.startsWith(sep) && !file.startsWith(OWN_FILES) && [undefined, programPackage].includes(packageOf(file));
}

function callers(): Frame[] {
  const { prepareStackTrace, stackTraceLimit } = Error;
  try {
    Object.assign(Error, { prepareStackTrace: (_: Error, frames: Frame[]) => frames, stackTraceLimit: MOST_FRAMES });
    return new Error().stack as unknown as Frame[];
  } finally {
    Object.assign(Error, { prepareStackTrace, stackTraceLimit });
  }
}

function fileOf(frame: Frame): string {
  const file = frame.getFileName() ?? '';
  return file.startsWith('file:') ? fileURLToPath(file) : file;
}

const isModuleBody = (frame: Frame): boolean =>
  !frame.getFunctionName() && frame.getEnclosingLineNumber() === 1 && frame.getEnclosingColumnNumber() === 1;

function lineOf(frame: Frame): string {
  const [line, column] = [frame.getLineNumber() ?? 1, frame.getColumnNumber() ?? 1];
  const entry = findSourceMap(frame.getFileName() ?? '')?.findEntry(line - 1, column - 1);
  return `${fileOf(frame)}:${entry && 'originalLine' in entry ? entry.originalLine + 1 : line}`;
}

/** For what the program is making now. `settings` are JSON. */
export function nameOf(library: string, ...settings: unknown[]): Name | undefined {
  if (named >= MOST_NAMES && peers.isFirst) return undefined;
  const all = callers().filter((frame) => !frame.isAsync() && isProgramFile(fileOf(frame)));
  // A module's body runs once, whoever loads it and whenever.
  const body = all.findIndex(isModuleBody);
  const frames = body < 0 ? all : all.slice(0, body + 1);
  const at = frames.length > 0 ? ` at ${lineOf(frames[0])}` : '';
  if (stage.hasClients && body < 0 && !isStart()) {
    // Copies get different requests, so this may be for one tenant, and the first copy's for another.
    return void sayUnshared(library, `one was made${at} after requests had begun. Make it as the program starts`);
  }
  const places = frames.map((frame) => `${fileOf(frame)}:${frame.getLineNumber()}:${frame.getColumnNumber()}`);
  const kind = JSON.stringify([library, places, settings]);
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
