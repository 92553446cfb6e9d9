// The process of `pentaloop run --supervise` and `--watch`: its signals, its commands and its exit code.
import { once } from 'node:events';
import { type AddressInfo, createServer, isIPv6 } from 'node:net';
import { constants } from 'node:os';
import { nowMs } from '../bridge/clock.js';
import { processes } from '../bridge/processes.js';
import { offer } from '../monitoring/reach.js';
import { report } from '../report.js';
import { announce, notifierFor, sayStopping } from '../run/launch/announce.js';
import { expectServer } from '../run/launch/silence.js';
import type { Program } from '../run/options.js';
import { isManaged, planOf } from '../run/plan.js';
import { ProgramReleases } from '../run/supervise/releases.js';
import type { AdminOptions } from '../types/options.js';
import { dieOf, ECHO_MS, obeyCommands } from './signals.js';

const ENDING_SIGNALS = ['SIGTERM', 'SIGINT', 'SIGQUIT'] as const;
/** A terminal sends these to all of a job's processes. */
const TERMINAL_SIGNALS = ['SIGINT', 'SIGQUIT', 'SIGWINCH', 'SIGCONT'];

/** Each release serves the pages on this one socket. */
async function bindAdmin({ host = '127.0.0.1', port }: AdminOptions): Promise<number> {
  const server = createServer().listen({ host, port, exclusive: true });
  await once(server, 'listening').catch((error: Error) => {
    error.message += ' (the option admin)';
    throw error;
  });
  const fd = processes.duplicate((server as unknown as { _handle: { fd: number } })._handle.fd);
  report('admin on http://%s:%d', isIPv6(host) ? `[${host}]` : host, (server.address() as AddressInfo).port);
  server.close();
  return fd;
}

/** Returns a function that tells which signal has ended the command. */
function passSignals(
  releases: ProgramReleases,
  watches: boolean,
  onStop: () => void,
): () => NodeJS.Signals | undefined {
  let last: { signal: NodeJS.Signals; at: number } | undefined;
  const stop = (signal: NodeJS.Signals): void => {
    if (last && nowMs() - last.at < ECHO_MS) return;
    last = { signal, at: nowMs() };
    onStop();
    releases.stop(signal, TERMINAL_SIGNALS.includes(signal));
  };
  const pass = (signal: NodeJS.Signals): void => releases.pass(signal, TERMINAL_SIGNALS.includes(signal));
  for (const signal of ENDING_SIGNALS) process.on(signal, stop);
  process.on('SIGHUP', watches ? stop : pass);
  for (const signal of ['SIGUSR2', 'SIGWINCH', 'SIGCONT']) process.on(signal as NodeJS.Signals, pass);
  // The kernel discards SIGTSTP for a process that has no terminal of its own.
  process.on('SIGTSTP', () => {
    releases.pass('SIGSTOP', true);
    process.kill(process.pid, 'SIGSTOP');
  });
  return () => last?.signal;
}

/** `script` is as the user has named it. */
export async function superviseProgram(given: Program, script: string): Promise<number> {
  const program = { ...given, supervised: true, supervisorPid: process.pid };
  const { options, standIn } = program;
  // A mistake in the options is the command's to report.
  const loops = isManaged(planOf(options, () => 2)) ? await import('../run/managed/loops.js') : undefined;
  const adminFd = options.admin && (await bindAdmin(options.admin));
  const onChange = async (file: string): Promise<boolean> => {
    report('restarting, as %s has changed', file);
    return releases.restartAtChange();
  };
  const watcher = options.watch
    ? new (await import('../supervisor/watch/watcher.js')).Watcher(program.script, onChange)
    : undefined;
  const releases = new ProgramReleases({ ...program, watchList: watcher?.list }, script, adminFd, loops?.Loops);
  const notifier = notifierFor(standIn);
  const stoppedBy = passSignals(releases, watcher !== undefined, () => sayStopping(standIn, notifier));
  const onServer = standIn === undefined ? expectServer('this program') : () => announce(standIn);
  void releases.ready.then(() => {
    onServer();
    notifier.ready(() => releases.isAlive());
    // Behind npx or npm, nothing else tells the user which process this is.
    if (!watcher) report('to deploy new code, run: pentaloop reload %d', process.pid);
  });
  obeyCommands(notifier, () => Promise.resolve(releases.supervisor));
  offer({ children: () => releases.pids });
  const { code, signal } = await releases.ended;
  watcher?.close();
  // A watch has no end of its own.
  if (watcher && (standIn === undefined || stoppedBy()))
    return 128 + constants.signals[stoppedBy() ?? signal ?? 'SIGTERM'];
  if (signal) dieOf(signal);
  return code ?? 1;
}
