// Runs first in each Node process that a launcher starts. A launcher passes the options on, a build step drops them,
// and the program takes them.
import { realpathSync } from 'node:fs';
import Module from 'node:module';
import { isMainThread } from 'node:worker_threads';
import { COMMAND } from '../../supervisor/exec.js';
import { report } from '../../report.js';
import type * as Options from '../options.js';
import type * as Program from '../program.js';
import { becomeSupervisor, forgetLaunch, type Launch, readLaunch, uncoverEnvFile } from './launch.js';
import { isHook, isLauncher, isOtherCommand, runsNoScript } from './roles.js';

const [, script, ...args] = process.argv;

function isStep({ line, outerScript }: Launch): boolean {
  const { npm_lifecycle_event: name = '', npm_lifecycle_script: text } = process.env;
  const isPackageScript = text !== outerScript;
  if (isPackageScript && isHook(name)) return true;
  return script !== undefined && isOtherCommand((isPackageScript ? text : line) ?? '', [script, ...args]);
}

/** Node tells of a script that is missing, and pentaloop has options of its own. */
function canRun(): boolean {
  try {
    return realpathSync(require.resolve(script)) !== COMMAND;
  } catch {
    return false;
  }
}

/* eslint-disable @typescript-eslint/no-require-imports -- only the program loads them */
function becomeProgram({ options, standIn }: Launch): void {
  const { runMain } = Module;
  // Node calls this after the other preloads.
  Module.runMain = (): void => {
    Module.runMain = runMain;
    const program = (require('../options.js') as typeof Options).programOf(options, script, args);
    (require('../program.js') as typeof Program).runProgram({ ...program, standIn }).catch((error: Error) => {
      report('%s', error.message);
      process.exit(1);
    });
  };
}
/* eslint-enable */

function takeRole(launch: Launch): void {
  // Without a stand-in, this is a worker of node:cluster.
  const mayBeOther = launch.standIn !== undefined;
  const onlyPrepares = mayBeOther && isStep(launch);
  if (mayBeOther && !onlyPrepares && (runsNoScript(process.execArgv, script) || isLauncher(script, args))) return;
  if (mayBeOther && script) uncoverEnvFile();
  forgetLaunch();
  if (onlyPrepares || !canRun()) return;
  const { supervise, watch } = launch.options;
  if (supervise || watch) becomeSupervisor({ ...launch, flags: process.execArgv }, [script, ...args]);
  becomeProgram(launch);
}

const given = isMainThread ? readLaunch() : undefined;
if (given) takeRole(given);
