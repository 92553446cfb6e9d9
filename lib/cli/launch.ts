// What `pentaloop run` does with a command that is more than a script: Node's flags, `node`, and launchers such as npm.
import cluster from 'node:cluster';
import { closeSync, openSync, readSync } from 'node:fs';
import { basename } from 'node:path';
import { COMMAND, restartNode, startEnvironment } from '../supervisor/exec.js';
import { givenSockets } from '../supervisor/systemd.js';
import { invalidOption } from '../rules.js';
import { resolveEntry } from '../run/entry.js';
import { becomeSupervisor, variablesFor } from '../run/launch/launch.js';
import { isLauncher, runsNoScript } from '../run/launch/roles.js';
import { expectServer } from '../run/launch/silence.js';
import type { RunOptions } from '../run/options.js';
import { planOf } from '../run/plan.js';
import { flagLength } from './node-flags.js';
import { beProcessOne, standIn } from './stand-in.js';

export interface RunLine {
  options: RunOptions;
  /** The words that `options` were read from. */
  own: string[];
  flags: string[];
  /** The script and its arguments. */
  command: string[];
}

/** A program in machine code, or a script whose first line names another interpreter. */
function isForeign(path: string): boolean {
  const head = Buffer.alloc(128, ' ');
  try {
    const fd = openSync(path, 'r');
    try {
      readSync(fd, head);
    } finally {
      closeSync(fd);
    }
  } catch {
    // A folder, or a script that is named without its extension.
    return false;
  }
  return head.includes(0) || /^#!(?!.*\b(node|nodejs|tsx)\b)/.test(head.toString('latin1'));
}

function refuseInCluster(what: string, remedy: string): void {
  if (cluster.isWorker)
    throw invalidOption(`A worker of a cluster, as in PM2's cluster mode, cannot ${what}. ${remedy}`);
}

function launch({ options, command }: RunLine, file: string, args: string[]): Promise<number> {
  refuseInCluster(`start ${command[0]}, whose child would be no worker`, 'Name the script itself');
  if (givenSockets().length > 0)
    throw invalidOption(`${command[0]} would not pass systemd's sockets on to the program. Name the script itself`);
  // A mistake in the options is the command's to report.
  planOf(options, () => 2);
  const env = startEnvironment();
  const line = args[0] === '-c' ? args[1] : undefined;
  Object.assign(env, variablesFor({ options, standIn: process.pid, line, outerScript: env.npm_lifecycle_script }, env));
  return standIn(file, args, { env, onServer: expectServer(`what ${basename(command[0])} has started`) });
}

/** Resolves with the exit code, unless it returns the script and its arguments, for this process to run. */
export function startElsewhere(given: RunLine): Promise<number> | string[] {
  const { options, own } = given;
  const [flags, command] = [[...given.flags], [...given.command]];
  if (/^node(js)?$/.test(basename(command[0]))) {
    command.shift();
    while (/^-./.test(command[0] ?? '')) flags.push(...command.splice(0, flagLength(command[0])));
  }
  const [name, ...args] = command;
  if (runsNoScript(flags, name)) return launch(given, process.execPath, [...flags, ...command]);
  const script = resolveEntry(name);
  if (isForeign(script) || isLauncher(script, args)) {
    if (flags.length > 0)
      throw invalidOption(`Node's flag ${flags[0]} would not reach the program that ${name} starts`);
    return isForeign(script) ? launch(given, script, args) : launch(given, process.execPath, [script, ...args]);
  }
  if (options.supervise) refuseInCluster('have a supervisor', 'The cluster replaces it');
  if (process.pid === 1) return beProcessOne();
  if (flags.length === 0) return command;
  refuseInCluster(`take Node's flag ${flags[0]}`, 'Give it to the primary, as with node_args');
  if (options.supervise || options.watch) becomeSupervisor({ options, flags }, command);
  return restartNode([...process.execArgv, ...flags, COMMAND, 'run', ...own, ...command]);
}
