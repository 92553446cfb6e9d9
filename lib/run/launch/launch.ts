// How the options of `run` reach a program that another process starts, such as npm or the primary of node:cluster.
// They travel in the environment, with a preload that reads them in each Node process on the way.
import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { COMMAND, restartNode, startEnvironment } from '../../supervisor/exec.js';
import type { RunOptions } from '../options.js';

export interface Launch {
  options: RunOptions;
  /** The command's own process, which stands in for the program. */
  standIn?: number;
  /** The line that the command has given to a shell. */
  line?: string;
  /** The package script that the command itself runs in. */
  outerScript?: string;
  /** Node's flags, for a supervisor to give to the program. */
  flags?: string[];
}

const VARIABLE = 'PENTALOOP_LAUNCH';
const PRELOAD_FILE = join(__dirname, 'preload.js');
const PRELOAD = `--require ${JSON.stringify(PRELOAD_FILE)}`;

/** The variables to add to `env`. */
export const variablesFor = (launch: Launch, env: NodeJS.ProcessEnv): NodeJS.ProcessEnv => ({
  [VARIABLE]: JSON.stringify(launch),
  NODE_OPTIONS: `${PRELOAD} ${env.NODE_OPTIONS ?? ''}`.trim(),
});

export const readLaunch = (): Launch | undefined => JSON.parse(process.env[VARIABLE] ?? 'null') ?? undefined;

/** So that the options go no further. */
export function forgetLaunch(env = process.env): NodeJS.ProcessEnv {
  delete env[VARIABLE];
  env.NODE_OPTIONS = env.NODE_OPTIONS?.replace(PRELOAD, '').trim() ?? '';
  if (!env.NODE_OPTIONS) delete env.NODE_OPTIONS;
  return env;
}

/** The preload in NODE_OPTIONS hides an env file's NODE_OPTIONS. If so, this starts again with the preload as a flag. */
export function uncoverEnvFile(): void {
  const { execArgv, argv } = process;
  if (process.env.NODE_OPTIONS !== PRELOAD) return;
  const files = execArgv.flatMap((flag, at) =>
    flag.startsWith('--env-file') ? (flag.split('=')[1] ?? execArgv[at + 1]) : [],
  );
  if (!files.some((file) => existsSync(file) && readFileSync(file, 'utf8').includes('NODE_OPTIONS'))) return;
  restartNode(['--require', PRELOAD_FILE, ...execArgv, ...argv.slice(1)], {
    ...startEnvironment(),
    NODE_OPTIONS: undefined,
  });
}

/** Node's flags, such as `--inspect` and `--import`, are for the program. Its supervisor runs without them. */
export function becomeSupervisor(launch: Launch, command: string[]): never {
  // tsx kills a child that does not confirm a signal, which this module of it does.
  const preflight = launch.flags?.find((word) => word.endsWith('/tsx/dist/preflight.cjs'));
  return restartNode([...(preflight ? ['--require', preflight] : []), COMMAND, 'run', ...command], {
    ...forgetLaunch(startEnvironment()),
    [VARIABLE]: JSON.stringify(launch),
  });
}
