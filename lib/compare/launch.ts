// How each entrant is started.
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import type { Model, ServeOptions } from '../types/options.js';
import type { Launches } from './answering.js';
import type { Contender } from './report.js';

export type Launch = {
  [Main in keyof Launches]: { main: Main; launch: Launches[Main]; sameAs?: Model };
}[keyof Launches];

export interface AppSubject {
  /** What the report calls it. */
  name: string;
  options: ServeOptions & { app: string; offload?: string[]; inline?: string[] };
  /** What `node` serves, if not the app itself. */
  baseline?: string;
}

export interface ProgramSubject {
  name: string;
  script: string;
  args: string[];
  /** For `pentaloop run`. */
  flags: string[];
}

/** A program may build or connect for a while before it listens. */
const START_TIMEOUTS = 3;
const SAME_UNDER_RUN: Partial<Record<Model, Model>> = { mp: 'symped', seda: 'amped' };

function ofApp({ options: all, baseline }: AppSubject, { model, workers }: Contender): Launch {
  if (model === 'node') return { main: 'baseline', launch: { app: baseline ?? all.app, data: all.data } };
  const { isolation, accept, offload, inline, ...common } = all;
  const hasLoops = ['sped', 'symped', 'auto'].includes(model);
  const launch = {
    ...common,
    model,
    workers: workers ?? undefined,
    ...(model !== 'sped' && model !== 'mp' && { isolation }),
    ...((model === 'symped' || model === 'auto') && { accept }),
    ...(hasLoops && offload && { offload }),
    ...(hasLoops && inline && { inline }),
  };
  return { main: 'model', launch };
}

function ofProgram({ script, args, flags }: ProgramSubject, { model, workers }: Contender, timeoutMs: number): Launch {
  const launchOf = (...before: string[]): Launches['program'] => ({
    nodeArguments: [...before, script, ...args],
    patienceMs: START_TIMEOUTS * timeoutMs,
  });
  if (model === 'node') {
    const loader = /\.[cm]?tsx?$/.test(script) ? ['--import', pathToFileURL(require.resolve('tsx')).href] : [];
    return { main: 'program', launch: launchOf(...loader) };
  }
  const copies = workers === null ? [] : ['--workers', String(workers)];
  const launch = launchOf(join(__dirname, '../cli/main.js'), 'run', '--model', model, ...copies, ...flags);
  return { main: 'program', launch, sameAs: SAME_UNDER_RUN[model] };
}

export function launchOf(subject: AppSubject | ProgramSubject, contender: Contender, timeoutMs: number): Launch {
  return 'script' in subject ? ofProgram(subject, contender, timeoutMs) : ofApp(subject, contender);
}
