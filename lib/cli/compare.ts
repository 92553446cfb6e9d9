// `pentaloop compare`
import { writeFileSync } from 'node:fs';
import { constants } from 'node:os';
import { join } from 'node:path';
import { compare } from '../compare/compare.js';
import { USAGE, invalid, parseCommandLine, type CommandLine } from '../compare/flags.js';
import { toHtml } from '../compare/html.js';
import { progressOn } from '../compare/progress.js';
import { settingsOf } from '../compare/settings.js';
import { toText } from '../compare/text.js';
import { locate } from '../supervisor/settings.js';
import { readConfig } from './config.js';

const SIGNALS = ['SIGINT', 'SIGTERM', 'SIGHUP'] as const;
/** The servers run side by side on loopback, and the generator speaks neither TLS nor PROXY. */
const UNUSED_OPTIONS = ['path', 'admin', 'cpuProf', 'watch', 'tls', 'proxyProtocol', 'http2'];

function subjectOf({ values, positionals }: CommandLine): Parameters<typeof compare>[0] {
  const config = values.config === undefined ? {} : readConfig(values.config);
  const named = [...positionals, ...(values.demo ? [join(__dirname, 'demo-app.js')] : [])];
  if (named.length > 1) throw invalid('compare takes one app, or --demo');
  const app = named[0] ?? (config.app as string | undefined);
  if (!app) throw invalid('Name an app, or try --demo');
  const unused = UNUSED_OPTIONS.filter((name) => name in config);
  if (unused.length > 0) console.error(`Measuring without these options of ${values.config}: ${unused.join(', ')}`);
  const options = Object.fromEntries(Object.entries(config).filter(([name]) => !unused.includes(name)));
  return { name: values.demo ? 'the demo app' : app, options: { ...options, app: locate(app) } };
}

async function run(args: string[], signal: AbortSignal): Promise<number> {
  const commandLine = parseCommandLine(args);
  const { help, json, html } = commandLine.values;
  if (help) {
    console.log(USAGE);
    return 0;
  }
  const report = await compare(
    subjectOf(commandLine),
    settingsOf(commandLine.values),
    progressOn(process.stderr),
    signal,
  );
  process.stdout.write(toText(report));
  if (json) writeFileSync(json, `${JSON.stringify(report, null, 2)}\n`);
  if (html) writeFileSync(html, toHtml(report));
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
