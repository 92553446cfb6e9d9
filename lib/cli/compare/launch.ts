// How each entrant is started.
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { MODELS } from '../../supervisor/models/index.js';
import { resolveSettings } from '../../supervisor/settings.js';
import type { Model, ServeOptions } from '../../types/options.js';
import { isTypeScript } from '../../values.js';
import type { Launches } from './answering.js';
import type { Contender } from './report.js';

export type Launch = {
  [Main in keyof Launches]: { main: Main; launch: Launches[Main]; sameAs?: Model };
}[keyof Launches];

interface Named {
  /** What the report calls it. */
  name: string;
  /** The config file as it was named, and all that it holds. */
  config?: { file: string; options: Partial<ServeOptions> };
}

export interface AppSubject extends Named {
  /** How `pentaloop serve` is told of the app: by its path, as the demo, or else by the config file. */
  source?: { path: string } | 'demo';
  options: ServeOptions & { app: string; offload?: string[]; inline?: string[] };
  /** What `node` serves, if not the app itself. */
  baseline?: string;
}

export interface ProgramSubject extends Named {
  script: string;
  args: string[];
  /** For `pentaloop run`. */
  flags: string[];
}

/** A program may build or connect for a while before it listens. */
const START_TIMEOUTS = 3;
const FOR_SOME_MODELS = ['isolation', 'accept', 'offload', 'inline', 'sticky'] as const;
const SAME_UNDER_RUN: Partial<Record<Model, Model>> = { mp: 'symped', seda: 'amped' };

/** Those of the options that other models take, and this one does not. What no model takes is left for it to report. */
export function refusedBy(model: Model, options: AppSubject['options']): string[] {
  return FOR_SOME_MODELS.filter((name) => {
    const isTakenBy = (some: Model): boolean => {
      try {
        resolveSettings({ app: options.app, model: some, [name]: options[name] });
        return true;
      } catch {
        return false;
      }
    };
    return options[name] !== undefined && !isTakenBy(model) && MODELS.some(isTakenBy);
  });
}

function ofApp({ options, baseline }: AppSubject, { model, workers }: Contender): Launch {
  if (model === 'node') return { main: 'baseline', launch: { app: baseline ?? options.app, data: options.data } };
  const refused = refusedBy(model, options);
  const taken = Object.fromEntries(Object.entries(options).filter(([name]) => !refused.includes(name)));
  return { main: 'model', launch: { ...taken, app: options.app, model, workers: workers ?? undefined } };
}

function ofProgram({ script, args, flags }: ProgramSubject, { model, workers }: Contender, timeoutMs: number): Launch {
  const launchOf = (...before: string[]): Launches['program'] => ({
    nodeArguments: [...before, script, ...args],
    patienceMs: START_TIMEOUTS * timeoutMs,
  });
  if (model === 'node') {
    const loader = isTypeScript(script) ? ['--import', pathToFileURL(require.resolve('tsx')).href] : [];
    return { main: 'program', launch: launchOf(...loader) };
  }
  const copies = workers === null ? [] : ['--workers', String(workers)];
  const launch = launchOf(join(__dirname, '../main.js'), 'run', '--model', model, ...copies, ...flags);
  return { main: 'program', launch, sameAs: SAME_UNDER_RUN[model] };
}

export function launchOf(subject: AppSubject | ProgramSubject, contender: Contender, timeoutMs: number): Launch {
  return 'script' in subject ? ofProgram(subject, contender, timeoutMs) : ofApp(subject, contender);
}
