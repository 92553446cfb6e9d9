// `pentaloop top`.
import { setTimeout as sleep } from 'node:timers/promises';
import { failed } from '../../monitoring/control.js';
import { printable } from '../../report.js';
import { invalidOption } from '../../rules.js';
import { chooseServer } from '../find-server.js';
import { parseFlags, toInteger } from '../parse-flags.js';
import { Attachment } from './attachment.js';
import { type Figures, Meter } from './figures.js';
import { hasScreen, Screen } from './screen.js';
import { viewOf } from './view.js';

const USAGE = `Examples:
  pentaloop top                  watch your only running server; q quits
  pentaloop top 4242             watch the server with this PID
  pentaloop top 4242 --json      measure for a second, and print the figures for a script

Usage: pentaloop top [PID] [options]

Shows a running server's routes, workers, queues and last stalls, and where it is stuck, if it is.
PID is the process of pentaloop run or pentaloop serve, which needs no flag for this.
Without a terminal, it prints once.

  --interval-ms N    the time between updates, or that of the one measurement (default: 1000)
  --json             print once, as JSON

REQ/S, P50, P99 and THREAD cover the last 5 seconds. THREAD is the share of one thread's time that
a route has taken; ~ marks an estimate, on a server that is too busy to be measured exactly.
REQUESTS and ERRORS (status 5xx) count from when this command began.`;

const FLAGS = {
  'interval-ms': { type: 'string' },
  json: { type: 'boolean' },
  help: { type: 'boolean', short: 'h' },
} as const;

const hasEnded = (pid: number): Error => failed(`The server ${pid} has ended`);

function print(figures: Figures, columns?: number): void {
  const lines = viewOf(figures, columns ? { columns, rows: Infinity } : undefined);
  console.log('%s', lines.map(({ text }) => text).join('\n'));
}

async function measureOnce(server: Attachment, intervalMs: number): Promise<Figures> {
  const meter = new Meter(server.pid);
  meter.add(await server.look());
  // The connection to the server keeps this process alive.
  if (await Promise.race([sleep(intervalMs, false, { ref: false }), server.ended.then(() => true)]))
    throw hasEnded(server.pid);
  return meter.add(await server.look());
}

async function showLive(server: Attachment, intervalMs: number): Promise<number> {
  const meter = new Meter(server.pid);
  let figures = meter.add(await server.look());
  let notice: string | undefined;
  let isOver = false;
  const screen = new Screen();
  const keepLooking = async (): Promise<undefined> => {
    for (let dueAt = performance.now(); !isOver;) {
      screen.show((size) => viewOf(figures, size, notice));
      dueAt = Math.max(dueAt + intervalMs, performance.now() + intervalMs / 4);
      await sleep(dueAt - performance.now(), undefined, { ref: false });
      const look = await server.look().catch((error: Error) => error);
      notice = look instanceof Error ? look.message : undefined;
      if (!(look instanceof Error)) figures = meter.add(look);
    }
  };
  const code = await Promise.race([screen.quit, server.ended, keepLooking()]).finally(() => {
    isOver = true;
    screen.close();
  });
  if (code !== undefined) return code;
  // They may tell why, and would vanish with the screen.
  print(figures, process.stdout.columns);
  throw hasEnded(server.pid);
}

const rounded = (_: string, value: unknown): unknown => (typeof value === 'number' ? Number(value.toFixed(3)) : value);

export async function topCommand(args: string[]): Promise<number> {
  const { values: flags, positionals } = parseFlags(args, FLAGS, 'pentaloop top --help');
  if (flags.help) {
    console.log(USAGE);
    return 0;
  }
  if (positionals.length > 1) throw invalidOption('Name one server: pentaloop top PID');
  const intervalMs = toInteger('interval-ms', flags['interval-ms'] ?? '1000', 100, 3_600_000);
  const server = new Attachment(await chooseServer('top', positionals.at(0)));
  try {
    if (hasScreen() && !flags.json) return await showLive(server, intervalMs);
    const figures = await measureOnce(server, intervalMs);
    // JSON leaves some control characters as they are. Their escapes here are those of JSON.
    if (flags.json) console.log('%s', printable(JSON.stringify(figures, rounded)));
    else print(figures);
    return 0;
  } finally {
    server.leave();
  }
}
