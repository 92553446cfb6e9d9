#!/usr/bin/env node
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { stackOf } from '../errors.js';
import { checkNodeVersion } from '../node-version.js';
import { report } from '../report.js';
import { withoutSecrets, withoutUrlCredentials } from '../secrets.js';

const HELP = `Usage: pentaloop <command> [options]

  run <script>    run any Node server as it is, faster and watched
  serve <app>     serve an app under one of six models
  stage <app>     run stages of an app for servers on other machines
  compare <app>   measure which model suits an app
  reload PID      have a server take up new code, beside the old
  restart PID     the same, after the old code has ended

Each command has --help.`;

/** Mistakes in what was asked, which a stack would not help to find. */
const USAGE_ERROR = /^ERR_(INVALID_OPTION|PARSE_ARGS_)/;
const PLAIN_ERROR =
  /^(ERR_COMMAND_FAILED|ERR_INVALID_APP|ERR_UNSUPPORTED_|ERR_BROKER|ERR_MISSING_PACKAGE|EADDR|EACCES|ENOTSUP|ENOTFOUND)/;

async function run([command, ...args]: string[]): Promise<number | undefined> {
  checkNodeVersion();
  // eslint-disable-next-line @typescript-eslint/no-require-imports -- import() would delay the program's start
  if (command === 'run') return (require('./run.js') as typeof import('./run.js')).runCommand(args);
  if (process.pid === 1 && (command === 'serve' || command === 'stage'))
    return (await import('./stand-in.js')).beProcessOne();
  if (command === 'serve') return (await import('./serve.js')).serveCommand(args);
  if (command === 'stage') return (await import('./stage.js')).stageCommand(args);
  if (command === 'compare') return (await import('./compare/command.js')).compareCommand(args);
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
  console.error(
    command === undefined ? HELP : `pentaloop: there is no command "${withoutSecrets(command)}"\n\n${HELP}`,
  );
  return 2;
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
