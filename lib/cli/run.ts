import type * as V8 from 'node:v8';
import { report } from '../report.js';
import { invalidOption } from '../rules.js';
import { programOf, type RunOptions } from '../run/options.js';
import type * as Launched from '../run/launch/launch.js';
import type * as Program from '../run/program.js';
import type * as Options from '../supervisor/options.js';
import type * as CommandLine from './command-line.js';
import type * as Launch from './launch.js';
import type * as Supervise from './supervise.js';

const HELP: CommandLine.Help = {
  text: `Examples:
  pentaloop run server.js                               run it, and report what blocks it
  pentaloop run --offload 'GET /reports/*' server.js    move slow requests out of the way
  pentaloop run --supervise --env-file=.env server.js   restart it after a crash; allow reloads
  pentaloop run npm start                               keep the command that starts it today

Usage: pentaloop run [options] [node's flags] <script or command> [args...]

Runs a Node server unchanged, in JavaScript or TypeScript. Options go before the script.
--offload and --workers start more copies of it, and each copy has its own variables.`,
  common: ['workers', 'offload', 'sticky', 'admin-port', 'supervise', 'watch', 'static', 'cache'],
};

/* eslint-disable @typescript-eslint/no-require-imports -- each is loaded when it is needed. import() would cost a
   program time, and a supervisor memory */
const commandLine = (): typeof CommandLine => require('./command-line.js') as typeof CommandLine;
const program = (): typeof Program => require('../run/program.js') as typeof Program;
const launch = (): typeof Launch => require('./launch.js') as typeof Launch;
const launched = (): typeof Launched => require('../run/launch/launch.js') as typeof Launched;
const table = (): typeof Options => require('../supervisor/options.js') as typeof Options;
const supervise = (): typeof Supervise => require('./supervise.js') as typeof Supervise;
const optimise = (on: boolean): void => (require('node:v8') as typeof V8).setFlagsFromString(on ? '--opt' : '--no-opt');
/* eslint-enable */

/** Undefined if help is asked for. */
function readLine(args: string[]): Launch.RunLine | undefined {
  if (!args[0]?.startsWith('-')) return { options: {}, own: [], flags: [], command: args };
  const { splitRunLine, readCommandLine } = commandLine();
  const line = splitRunLine(args);
  const options = readCommandLine('run', HELP, line.own)?.options;
  if (options) table().checkOptions(options, 'run');
  return options && { ...line, options };
}

/** This process has started again without Node's flags: see becomeSupervisor(). */
function superviseLaunched([script, ...args]: string[]): Promise<number> {
  optimise(false);
  const { options, standIn, flags } = launched().readLaunch() as Launched.Launch;
  launched().forgetLaunch();
  return supervise().superviseProgram({ ...programOf(options, script, args), standIn, flags }, script);
}

function refuseUnsupervised({ timeouts, maxMemoryBytes, waitReady }: RunOptions): void {
  const asked = { 'timeouts.handlerMs': timeouts?.handlerMs, maxMemoryBytes, waitReady };
  const name = Object.entries(asked).find(([, value]) => value)?.[0];
  if (name)
    throw invalidOption(`The option ${name} needs --supervise, since only a supervisor can replace the program`);
}

/** What follows the script is the script's. Few scripts have a flag of these names, so it was probably meant for us. */
function noteMisplaced([, ...args]: string[]): void {
  const flag = args.map((arg) => arg.split('=')[0]).find((name) => name === '--offload' || name === '--supervise');
  if (flag) report('%s comes after the script, so it goes to the script. If it is for pentaloop, put it before', flag);
}

/** Has no exit code once the program runs, since that is the program's. */
export async function runCommand(args: string[]): Promise<number | undefined> {
  if (process.env.PENTALOOP_LAUNCH) return superviseLaunched(args);
  // Nothing in a supervisor is hot, but loading a dozen modules starts V8's optimising compiler, which takes 4 MB.
  const maySupervise = args[0]?.startsWith('-') && args.includes('--supervise');
  if (maySupervise) optimise(false);
  const line = readLine(args);
  if (!line) return 0;
  const { options, flags, command } = line;
  if (command.length === 0) throw invalidOption('Name a script to run, as in: pentaloop run server.js');
  noteMisplaced(command);
  if (!options.supervise) refuseUnsupervised(options);
  const isPlain = /\.[cm]?[jt]sx?$/.test(command[0]) && flags.length === 0 && process.pid !== 1;
  const here = isPlain && !(options.supervise && process.send) ? command : launch().startElsewhere(line);
  if (!Array.isArray(here)) return here;
  const [script, ...rest] = here;
  if (options.supervise || options.watch) return supervise().superviseProgram(programOf(options, script, rest), script);
  // The flag was the script's own.
  if (maySupervise) optimise(true);
  await program().runProgram(programOf(options, script, rest));
  return undefined;
}
