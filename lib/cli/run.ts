import { parseArgs } from 'node:util';
import { invalidOption } from '../rules.js';
import { resolveEntry } from '../run/entry.js';
import type { RunOptions } from '../run/options.js';
import { DEFAULT_TIMEOUTS, runProgram } from '../run/program.js';

const HELP = `Usage: pentaloop run [options] <script> [args...]

Runs a Node program as \`node\` does, with its HTTP servers on the native loop, and reports what stalls it.
<script> is JavaScript, TypeScript, or a package's command such as next. Options end there.

  --offload 'GET /reports/*'  these requests go to extra copies of the program; may be repeated
  --workers N                 copies in all; default: 1, or from the usable CPUs if another option needs more
  --sticky KEY                spreads all traffic, and keeps each client with its copy:
                              header:NAME, cookie:NAME, query:NAME or ip
  --model M                   sped: one copy; symped, mp: spreads connections; amped, seda: spreads requests;
                              auto: finds the slow routes and offloads them, if the program keeps no state in memory
  --admin-port P              health checks and metrics, on 127.0.0.1
  --cpu-prof                  each copy writes a CPU profile to the working directory as it ends
  --watch                     restarts the program whenever a file changes that it has loaded
  --config FILE               JSON with these options; flags beat it`;

const FLAGS = {
  offload: { type: 'string', multiple: true },
  workers: { type: 'string' },
  sticky: { type: 'string' },
  model: { type: 'string' },
  'admin-port': { type: 'string' },
  'cpu-prof': { type: 'boolean' },
  watch: { type: 'boolean' },
  config: { type: 'string' },
  help: { type: 'boolean', short: 'h' },
} as const;

/** What is no number stays text, for the option's own check to name. */
const numeric = (text: string | undefined): unknown => (text !== undefined && /^\d+$/.test(text) ? Number(text) : text);

/** Where the options end. */
function scriptAt(args: string[]): number {
  if (!args[0]?.startsWith('-')) return 0;
  const { tokens } = parseArgs({ args, options: FLAGS, strict: false, tokens: true });
  return tokens.find(({ kind }) => kind === 'positional')?.index ?? args.length;
}

/** Undefined if help is asked for. */
async function optionsFrom(args: string[]): Promise<RunOptions | undefined> {
  const { values } = parseArgs({ args, options: FLAGS });
  if (values.help) return undefined;
  const config = values.config === undefined ? {} : (await import('./config.js')).readConfig(values.config);
  const given = {
    offload: values.offload,
    workers: numeric(values.workers),
    sticky: values.sticky,
    model: values.model,
    admin: values['admin-port'] === undefined ? undefined : { ...config.admin, port: numeric(values['admin-port']) },
    watch: values.watch,
    // A folder that the file names still holds.
    cpuProf: values['cpu-prof'] && (config.cpuProf || true),
  };
  const options = {
    ...config,
    ...Object.fromEntries(Object.entries(given).filter(([, value]) => value !== undefined)),
  };
  (await import('../run/options.js')).checkRunOptions(options, '');
  return options;
}

/** Has no exit code once the program runs, since that is the program's. */
export async function runCommand(args: string[]): Promise<number | undefined> {
  const at = scriptAt(args);
  const options: RunOptions | undefined = at === 0 ? {} : await optionsFrom(args.slice(0, at));
  if (!options) {
    console.log(HELP);
    return 0;
  }
  if (at === args.length) throw invalidOption('Name a script to run');
  const { watch, ...others } = options;
  const watching = watch ? await import('../watch/program.js') : undefined;
  const watchList = watching?.joinWatcher();
  if (watching && watchList === undefined) {
    return watching.watchProgram(resolveEntry(args[at]), options.timeouts?.graceMs ?? DEFAULT_TIMEOUTS.graceMs);
  }
  await runProgram(others, args[at], args.slice(at + 1), watchList);
  return undefined;
}
