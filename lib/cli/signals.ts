// What signals, and the commands reload and restart, mean to a command that runs a server.
import { closeSync, constants as files, openSync } from 'node:fs';
import { constants } from 'node:os';
import { isatty } from 'node:tty';
import { processes } from '../bridge/processes.js';
import { serveCommands } from '../monitoring/control.js';
import { Notifier } from '../supervisor/systemd.js';
import type { Supervised } from '../supervisor/server.js';
import type { Replacement } from '../supervisor/supervisor.js';
import type { Server } from '../types/server.js';

/** npx and `timeout` pass on a signal that the whole group has had. One that follows this soon is no person's. */
export const ECHO_MS = 250;

function passOn(signal: NodeJS.Signals, server: Server): void {
  for (const { pid } of server.stats().workers) {
    try {
      if (pid !== process.pid) process.kill(pid, signal);
    } catch {
      // It has just died.
    }
  }
}

/** Not process.exit(), which would wait for a worker that is inside a synchronous call. */
export function dieOf(signal: NodeJS.Signals): void {
  process.removeAllListeners(signal).kill(process.pid, signal);
  // The kernel spares process 1 a signal that it does not handle.
  processes.exit(128 + constants.signals[signal]);
}

/** As under node, the app's listener hears it, and if there is none the command dies of it. nodemon relies on both. */
function passOnUserSignal(server: Server): void {
  if (server.stats().workers.some(({ pid }) => pid === process.pid)) return;
  const endWithWorker = ({ error }: { error: Error }): void => {
    if (error.message === 'The worker was killed by SIGUSR2') dieOf('SIGUSR2');
  };
  process.on('SIGUSR2', () => passOn('SIGUSR2', server)).once('SIGUSR2', () => server.on('restart', endWithWorker));
}

function hasControllingTerminal(): boolean {
  try {
    closeSync(openSync('/dev/tty', files.O_RDONLY | files.O_NONBLOCK));
    return true;
  } catch (error) {
    return (error as NodeJS.ErrnoException).code === 'EMFILE';
  }
}

/** Returns a function that tells whether the terminal has gone. A command under nohup has none to lose. */
function watchTerminal(): () => boolean {
  const streams = [0, 1, 2].filter(isatty);
  const controlled = streams.length > 0 && hasControllingTerminal();
  return () => !streams.every(isatty) || (controlled && !hasControllingTerminal());
}

/** Serves `pentaloop reload` and `pentaloop restart`. */
export function obeyCommands(notifier: Notifier, supervisor: () => Promise<Supervised['supervisor']>): void {
  const command = (how: Replacement) => (): Promise<void> =>
    supervisor().then((it) => notifier.reloading(() => it.obey(how, it.limit)));
  serveCommands({ reload: command('reload'), restart: command('restart') });
}

/** From before the server is ready: SIGHUP would end the process, and process 1 would not end at SIGTERM. */
export function obeySignals(starting: Promise<Supervised>): void {
  const terminalHasGone = watchTerminal();
  const notifier = new Notifier();
  const reload = ({ supervisor }: Supervised): Promise<void> => notifier.reloading(() => supervisor.obey('reload'));
  obeyCommands(notifier, async () => (await starting).supervisor);
  starting.then((server) => notifier.ready(() => !server.isStuck())).catch(() => {});
  let serving: Server | undefined;
  starting.then((server) => passOnUserSignal((serving = server))).catch(() => {});
  let stoppedAt = -Infinity;
  const stop = (signal: NodeJS.Signals): void => {
    if (performance.now() - stoppedAt < ECHO_MS) return;
    if (!serving) return dieOf(signal);
    // An app's listeners get SIGTERM, unless its worker has had another signal.
    if (signal !== 'SIGTERM') passOn(signal, serving);
    notifier.stopping();
    void serving.close();
    serving = undefined;
    stoppedAt = performance.now();
  };
  process.on('SIGTERM', stop).on('SIGINT', stop);
  let hungUp = false;
  process.on('SIGHUP', () => {
    if (!terminalHasGone()) return void starting.then(reload).catch(() => {});
    // Both the shell and the kernel send one.
    if (hungUp) return;
    hungUp = true;
    // Node aborts when it cannot restore the settings of a terminal.
    process.on('exit', processes.exit);
    starting.then((server) => server.close()).catch(() => {});
  });
}
