// `pentaloop compare`
import { writeFileSync } from 'node:fs';
import { constants } from 'node:os';
import { join } from 'node:path';
import { applicationOf } from './apply.js';
import { compare } from './compare.js';
import { HELP, HELP_ALL, parseCommandLine, type CommandLine } from './flags.js';
import { toHtml } from './html.js';
import type { AppSubject, ProgramSubject } from './launch.js';
import { progressOn } from './progress.js';
import { settingsOf } from './settings.js';
import { toText } from './text.js';
import { invalidOption } from '../../rules.js';
import { resolveEntry } from '../../run/entry.js';
import { checkOptions } from '../../supervisor/options.js';
import { locate } from '../../supervisor/settings.js';
import { readConfig } from '../config.js';

const SIGNALS = ['SIGINT', 'SIGTERM', 'SIGHUP'] as const;
/** The servers run side by side on loopback, the generator speaks neither TLS nor PROXY, and few models are sticky. */
const UNUSED_OPTIONS = ['path', 'admin', 'cpuProf', 'watch', 'tls', 'proxyProtocol', 'http2', 'sticky'];

function warnOfUnused(unused: string[], file: string | undefined): void {
  if (unused.length > 0) console.error(`Measuring without these options of ${file}: ${unused.join(', ')}`);
}

const configOf = (file: string | undefined): AppSubject['config'] =>
  file === undefined ? undefined : { file, options: readConfig(file) };

function appOf({ values, positionals }: CommandLine): AppSubject {
  const config = configOf(values.config);
  const given = config?.options ?? {};
  const named = [...positionals, ...(values.demo ? [join(__dirname, '../demo-app.js')] : [])];
  if (named.length > 1) throw invalidOption('compare takes one app, or --demo');
  const app = named[0] ?? (given.app as string | undefined);
  if (!app) throw invalidOption('Name an app, or a server that listens by itself with --program, or try --demo');
  const unused = UNUSED_OPTIONS.filter((name) => name in given);
  warnOfUnused(unused, values.config);
  const used = Object.fromEntries(Object.entries(given).filter(([name]) => !unused.includes(name)));
  const options = { ...used, app: locate(app) };
  if (!values.demo) return { name: app, options, config, source: named.length > 0 ? { path: app } : undefined };
  return {
    name: 'the demo app',
    options,
    config,
    source: 'demo',
    baseline: locate(join(__dirname, '../demo-baseline.js')),
  };
}

function programOf({ values, positionals: [name, ...args] }: CommandLine): ProgramSubject {
  if (name === undefined)
    throw invalidOption('Name the script of the program, as in: pentaloop compare --program server.js');
  const config = configOf(values.config);
  const given = config?.options ?? {};
  checkOptions(given, 'run');
  const { offload = [], sticky, ...others } = given;
  warnOfUnused(Object.keys(others), values.config);
  const flags = [...offload.map((route) => `--offload=${route}`), ...(sticky ? [`--sticky=${sticky}`] : [])];
  return { name, script: resolveEntry(name), args, flags, config };
}

async function run(args: string[], signal: AbortSignal): Promise<number> {
  const commandLine = parseCommandLine(args);
  const { help, 'help-all': all, json, html, program } = commandLine.values;
  if (help || all) {
    console.log('%s', all ? HELP_ALL : HELP);
    return 0;
  }
  const subject = program ? programOf(commandLine) : appOf(commandLine);
  const report = await compare(subject, settingsOf(commandLine.values), progressOn(process.stderr), signal);
  const application = report.recommendation ? applicationOf(subject, report.recommendation) : undefined;
  process.stdout.write(toText(report, application));
  if (json) writeFileSync(json, `${JSON.stringify(report, null, 2)}\n`);
  if (html) writeFileSync(html, toHtml(report, application));
  return report.recommended ? 0 : 1;
}

/** Returns the exit code. */
export async function compareCommand(args: string[]): Promise<number> {
  const interrupted = new AbortController();
  const interrupt = (name: NodeJS.Signals): void => interrupted.abort(name);
  for (const name of SIGNALS) process.once(name, interrupt);
  try {
    return await run(args, interrupted.signal);
  } catch (error) {
    if (interrupted.signal.aborted) return 128 + constants.signals[interrupted.signal.reason as NodeJS.Signals];
    const { code, message } = error as NodeJS.ErrnoException;
    if (code === undefined) throw error;
    console.error(`pentaloop compare: ${message}`);
    return code === 'ERR_INVALID_OPTION' ? 2 : 1;
  } finally {
    for (const name of SIGNALS) process.off(name, interrupt);
  }
}
