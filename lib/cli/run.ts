import { invalidOption } from '../rules.js';
import type { RunOptions } from '../run/options.js';
import { programOf, runProgram } from '../run/program.js';

const USAGE = `Usage: pentaloop run [options] <script> [args...]

Runs a Node program as \`node\` does, with its HTTP servers on the native loop, and reports what stalls it.
<script> is JavaScript, TypeScript, or a package's command such as next. Options end there.

There is one copy of the program, or one for each usable CPU if an option needs more. The models symped and mp spread
connections, and amped and seda requests. auto offloads slow routes, if the program keeps no state in memory.`;

/** The options, and where they end. Undefined if help is asked for. */
async function optionsFrom(args: string[]): Promise<[RunOptions, number] | undefined> {
  if (!args[0]?.startsWith('-')) return [{}, 0];
  const { firstPositional, readCommandLine } = await import('./command-line.js');
  const at = firstPositional(args);
  const options = readCommandLine('run', USAGE, args.slice(0, at))?.options;
  if (options) (await import('../supervisor/options.js')).checkOptions(options, 'run');
  return options && [options, at];
}

function refuseUnsupervised({ timeouts, maxMemoryBytes, waitReady }: RunOptions): void {
  const asked = { 'timeouts.handlerMs': timeouts?.handlerMs, maxMemoryBytes, waitReady };
  const name = Object.entries(asked).find(([, value]) => value)?.[0];
  if (name)
    throw invalidOption(`The option ${name} needs --supervise, since only a supervisor can replace the program`);
}

/** Has no exit code once the program runs, since that is the program's. */
export async function runCommand(args: string[]): Promise<number | undefined> {
  const given = await optionsFrom(args);
  if (!given) return 0;
  const [options, at] = given;
  if (at === args.length) throw invalidOption('Name a script to run');
  if (!options.supervise) refuseUnsupervised(options);
  const [script, ...rest] = args.slice(at);
  if (options.supervise || options.watch)
    return (await import('./supervise.js')).superviseProgram(options, script, rest);
  await runProgram(programOf(options, script, rest));
  return undefined;
}
