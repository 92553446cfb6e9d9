#!/usr/bin/env node
import { requireQuickly } from '../quick-require.js';
requireQuickly(module);
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { stackOf } from '../errors.js';
import { checkNodeVersion } from '../node-version.js';
import { report } from '../report.js';
import { withoutSecrets, withoutUrlCredentials } from '../secrets.js';

const HELP = `Examples:
  pentaloop run server.js                               run it, and report what blocks it
  pentaloop run --offload 'GET /reports/*' server.js    move slow requests out of the way
  pentaloop run --supervise server.js                   restart it after a crash; allow reloads

Usage: pentaloop <command> [options]

  run <script>    run a Node server that listens by itself, unchanged
  serve <app>     serve an app that a module exports
  top [PID]       watch a running server's routes, workers and stalls, live
  reload PID      deploy new code beside the old, without dropping a request
  restart PID     the same, but the old code ends first
  profile [PID]   see where a running server's CPU or memory goes, by route
  compare <app>   measure which server model suits an app
  stage <app>     run stages of an app for servers on other machines

Each command has --help. To get started, read docs/guide.md in this package.`;

/** Mistakes in what was asked, which a stack would not help to find. */
const USAGE_ERROR = /^ERR_(INVALID_OPTION|PARSE_ARGS_)/;
const PLAIN_ERROR =
  /^(ERR_COMMAND_FAILED|ERR_INVALID_APP|ERR_UNSUPPORTED_|ERR_BROKER|ERR_MISSING_PACKAGE|EADDR|EACCES|ENOTSUP|ENOTFOUND)/;

async function run([command, ...args]: string[]): Promise<number | undefined> {
  checkNodeVersion();
  if (command === 'help' && args.length > 0 && args[0] !== 'help') return run([args[0], '--help']);
  // eslint-disable-next-line @typescript-eslint/no-require-imports -- import() would delay the program's start
  if (command === 'run') return (require('./run.js') as typeof import('./run.js')).runCommand(args);
  if (process.pid === 1 && (command === 'serve' || command === 'stage'))
    return (await import('./stand-in.js')).beProcessOne();
  if (command === 'serve') return (await import('./serve.js')).serveCommand(args);
  if (command === 'stage') return (await import('./stage.js')).stageCommand(args);
  if (command === 'profile') return (await import('./profile/command.js')).profileCommand(args);
  if (command === 'compare') return (await import('./compare/command.js')).compareCommand(args);
  if (command === 'top') return (await import('./top/command.js')).topCommand(args);
  if (command === 'reload' || command === 'restart')
    return (await import('./replace.js')).replaceCommand(command, args);
  if (command === '--version' || command === '-v') {
    console.log(
      (JSON.parse(readFileSync(join(__dirname, '../../package.json'), 'utf8')) as { version: string }).version,
    );
    return 0;
  }
  if (command === '--help' || command === '-h' || command === 'help') {
    console.log(HELP);
    return 0;
  }
  if (command === undefined) console.error(HELP);
  else report('There is no command "%s". %s', withoutSecrets(command), await adviceFor(command));
  return 2;
}

async function adviceFor(command: string): Promise<string> {
  if (/\.[cm]?[jt]sx?$/.test(command)) return `To run that script: pentaloop run ${withoutSecrets(command)}`;
  const meant = (await import('./parse-flags.js')).closest(command, HELP.match(/(?<=^ {2})(?!pentaloop)\w+/gm) ?? []);
  return meant ? `Did you mean ${meant}?` : 'See `pentaloop --help`';
}

function explain(error: NodeJS.ErrnoException): number {
  const code = String(error.code);
  const isUsage = USAGE_ERROR.test(code);
  // Node's own errors quote what they were given too, such as a broker's URL in the place of a host.
  report('%s', withoutUrlCredentials(isUsage || PLAIN_ERROR.test(code) ? error.message : stackOf(error)));
  return isUsage ? 2 : 1;
}

void run(process.argv.slice(2))
  .catch(explain)
  .then((code) => code === undefined || (process.exitCode = code));
