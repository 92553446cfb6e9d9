// `pentaloop run --watch`. A program owns its process, so this one only starts the same command again and again.
import { type ChildProcess, spawn } from 'node:child_process';
import { once } from 'node:events';
import { Socket } from 'node:net';
import { constants } from 'node:os';
import { isatty } from 'node:tty';
import { report } from '../../report.js';
import { Watcher } from './watcher.js';

const LIST = 'PENTALOOP_WATCH_LIST';
/** A pipe that only tells the program when its watcher has gone. */
const PARENT_WATCH_FD = 3;

/** The list to add to, if a watcher has started this process. */
export function joinWatcher(): string | undefined {
  const list = process.env[LIST];
  if (list === undefined) return undefined;
  // The program's own children are not the watcher's.
  delete process.env[LIST];
  new Socket({ fd: PARENT_WATCH_FD })
    .on('error', () => {})
    .on('close', () => process.kill(process.pid, 'SIGKILL'))
    .resume()
    .unref();
  return list;
}

class Restarter {
  private readonly watcher: Watcher;
  private child: ChildProcess | undefined;
  private restarting = false;
  private stopped = false;

  constructor(
    script: string,
    private readonly graceMs: number,
  ) {
    this.watcher = new Watcher(script, (file) => this.restart(file));
    this.start();
  }

  async stop(signal: NodeJS.Signals | undefined): Promise<void> {
    this.stopped = true;
    this.watcher.close();
    await this.end(signal);
  }

  private start(): void {
    const child = (this.child = spawn(process.execPath, [...process.execArgv, ...process.argv.slice(1)], {
      stdio: ['inherit', 'inherit', 'inherit', 'pipe'],
      env: { ...process.env, [LIST]: this.watcher.list },
    }));
    const onEnd = (how: string): void => {
      this.child = undefined;
      child.stdio?.[PARENT_WATCH_FD]?.destroy();
      if (!this.restarting && !this.stopped) report('the program %s. A change starts it again', how);
    };
    child.on('error', (error) => onEnd(`could not start: ${error.message}`));
    child.on('exit', (code, signal) => onEnd(signal ? `was killed by ${signal}` : `has exited with code ${code}`));
  }

  private async restart(file: string): Promise<boolean> {
    // The start that is on its way will read this change too.
    if (this.restarting) return false;
    report('restarting, as %s has changed', file);
    this.restarting = true;
    await this.end('SIGTERM');
    this.restarting = false;
    if (!this.stopped) this.start();
    return true;
  }

  private async end(signal: NodeJS.Signals | undefined): Promise<void> {
    const { child } = this;
    if (!child) return;
    if (signal) child.kill(signal);
    const timer = setTimeout(() => child.kill('SIGKILL'), this.graceMs);
    await once(child, 'exit').catch(() => {});
    clearTimeout(timer);
  }
}

/** Resolves with an exit code, once a signal has ended the watch and the program. */
export function watchProgram(script: string, graceMs: number): Promise<number> {
  const restarter = new Restarter(script, graceMs);
  return new Promise((resolve) => {
    for (const signal of ['SIGTERM', 'SIGINT', 'SIGHUP'] as const) {
      // A terminal sends Ctrl-C to both processes, and many programs take a second one as "do not wait".
      const passed = signal === 'SIGINT' && isatty(0) ? undefined : signal;
      process.on(signal, () => void restarter.stop(passed).then(() => resolve(128 + constants.signals[signal])));
    }
  });
}
