// `pentaloop profile`
import { writeFileSync } from 'node:fs';
import { resolve } from 'node:path';
import { Presets, SingleBar } from 'cli-progress';
import { printable, report } from '../../report.js';
import { invalidOption } from '../../rules.js';
import { chooseServer } from '../find-server.js';
import { checkWritable, parseFlags, toInteger } from '../parse-flags.js';
import { collect, type Collected } from './collect.js';
import { toHtml } from './html.js';
import { profileOf } from './profile.js';
import { toText } from './text.js';
import { toV8Profile } from './tree.js';

const USAGE = `Examples:
  pentaloop profile                            where your only server spends its CPU, by route
  pentaloop profile 4242 --html flame.html     the same for one server, with a flame graph
  pentaloop profile --allocations              who allocates the memory that stays alive

Usage: pentaloop profile [PID] [options]

It samples every worker of a running pentaloop run or pentaloop serve, which needs no flag
and goes on serving. Ctrl-C ends it early, and shows what it has.

  --duration-ms N    how long to sample (default 10000)
  --allocations      sample memory in place of CPU
  --html FILE        write a page with flame graphs, which needs no network
  --out FILE         the .cpuprofile or .heapprofile for Chrome's tools and speedscope
                     (default: beside the page, or else in this folder)`;

const FLAGS = {
  'duration-ms': { type: 'string' },
  allocations: { type: 'boolean' },
  html: { type: 'string' },
  out: { type: 'string' },
  help: { type: 'boolean', short: 'h' },
} as const;
const BAR_MS = 100;

function write(file: string, text: string): boolean {
  try {
    writeFileSync(file, text);
    console.error(printable(`Wrote ${file}`));
    return true;
  } catch (error) {
    report('%s was not written: %s', file, (error as Error).message);
    return false;
  }
}

/** With a bar on a terminal, and a line anywhere else. */
async function sample(pid: number, durationMs: number, allocations: boolean): Promise<Collected> {
  const what = `Sampling server ${pid} for ${durationMs / 1000} s`;
  const options = { format: `{bar} {percentage}%  ${what}`, barsize: 20, clearOnComplete: true, linewrap: true };
  const bar = new SingleBar(options, Presets.shades_classic);
  let timer: NodeJS.Timeout | undefined;
  const onStart = (): void => {
    if (!process.stderr.isTTY) return console.error(what);
    const startedAt = performance.now();
    bar.start(durationMs, 0);
    timer = setInterval(() => bar.update(Math.min(durationMs, performance.now() - startedAt)), BAR_MS);
  };
  const enough = new AbortController();
  const onInterrupt = (): void => enough.abort();
  process.once('SIGINT', onInterrupt);
  try {
    return await collect(pid, { durationMs, allocations }, enough.signal, onStart);
  } finally {
    process.off('SIGINT', onInterrupt);
    clearInterval(timer);
    bar.stop();
  }
}

export async function profileCommand(args: string[]): Promise<number> {
  const { values, positionals } = parseFlags(args, FLAGS, 'pentaloop profile --help');
  const { allocations = false, html, out } = values;
  if (values.help) {
    console.log(USAGE);
    return 0;
  }
  const durationMs = toInteger('duration-ms', values['duration-ms'] ?? '10000', 100, 3_600_000);
  checkWritable('html', html);
  checkWritable('out', out);
  if (html && out && resolve(html) === resolve(out)) throw invalidOption('--html and --out need a file each');
  const pid = await chooseServer('profile', positionals.length > 0 ? positionals.join(' ') : undefined);

  const profile = await profileOf(pid, await sample(pid, durationMs, allocations), allocations);
  process.stdout.write(toText(profile));
  const stem = html?.replace(/\.html?$/, '') ?? `profile-${pid}-${new Date().toISOString().replace(/[-:]|\..*/g, '')}`;
  const hasPage = html === undefined || write(html, toHtml(profile));
  const hasFile = write(out ?? `${stem}.${allocations ? 'heapprofile' : 'cpuprofile'}`, toV8Profile(profile));
  return hasPage && (hasFile || out === undefined) ? 0 : 1;
}
