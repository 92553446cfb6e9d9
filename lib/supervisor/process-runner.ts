import { type ChildProcess, spawn, type StdioOptions } from 'node:child_process';
import { join } from 'node:path';
import type { Duplex } from 'node:stream';
import { host } from '../bridge/host.js';
import { processes } from '../bridge/processes.js';
import { packError } from '../errors.js';
import type { FromWorker } from '../runtime/messages.js';
import { Line } from './line.js';
import { relayParentMessages } from './parent-messages.js';
import {
  type FromWatcher,
  MAIN_LINE_FD,
  mapDescriptors,
  type ToProcess,
  type ToWatcher,
  WATCHER_LINE_FD,
} from './process-messages.js';
import { LAST_RESORT_MS, type StartRunner } from './runner.js';
import { needsWatching } from './watchdog.js';

/** Node's flags that are about the parent's own script or debugging port. */
const OWN_FLAG = /^(--(inspect|input-type|test|watch|eval|print)|-(e|p|pe)$)/;

function inheritedFlags(): string[] {
  let own = false;
  // What does not begin with a dash is the value of the flag before it.
  return process.execArgv.filter((word) => !(own = word.startsWith('-') ? OWN_FLAG.test(word) : own));
}

function spawnWorker(watched: boolean): [ChildProcess, lifeline: number] {
  const [lifeline, farEnd] = processes.createLifeline();
  const stdio: StdioOptions = ['ignore', 'inherit', 'inherit', farEnd, 'pipe', watched ? 'pipe' : 'ignore'];
  if (process.connected) stdio.push('ipc');
  try {
    return [spawn(process.execPath, [...inheritedFlags(), join(__dirname, 'process-main.js')], { stdio }), lifeline];
  } catch (error) {
    host.close(lifeline);
    throw error;
  } finally {
    host.close(farEnd);
  }
}

export const startProcess: StartRunner = (spec, events) => {
  const fail = (error: unknown): void => events.onMessage({ type: 'failed', error: packError(error) });
  const watched = needsWatching(spec);
  const [child, lifeline] = spawnWorker(watched);
  let cut = false;
  let killer: NodeJS.Timeout | undefined;
  let activeMs: number | undefined;
  /** The process then answers its clients, and exits. */
  const cutLifeline = (): void => {
    if (!cut) host.close(lifeline);
    cut = true;
  };
  child.on('error', fail);
  child.on('close', (code, signal) => {
    cutLifeline();
    clearTimeout(killer);
    events.onExit(signal ? `was killed by ${signal}` : `exited with code ${code}`, code ?? undefined);
  });
  // It has no sockets either, and `error` and `close` follow.
  if (child.pid === undefined) return { pid: 0, send(): void {}, terminate(): void {} };
  if (child.connected) relayParentMessages(child);

  const sockets = child.stdio as unknown as Duplex[];
  const main = new Line<ToProcess, FromWorker>(sockets[MAIN_LINE_FD], (message) => {
    if (message.type === 'started') watcher?.send('started');
    events.onMessage(message);
  });
  const hear = (message: FromWatcher): void =>
    message.type === 'active' ? void (activeMs = message.ms) : events.onMessage(message);
  const watcher = watched ? new Line<ToWatcher, FromWatcher>(sockets[WATCHER_LINE_FD], hear) : undefined;
  const pass = (fd: number): number => {
    processes.sendDescriptor(lifeline, fd);
    return fd;
  };
  const send = (message: ToProcess): void => {
    if (cut) return;
    if (message.type === 'stop') watcher?.send('stop');
    try {
      main.send(mapDescriptors(message, pass));
    } catch (error) {
      fail(error);
      child.kill('SIGKILL');
    }
  };
  send({ type: 'spawn', spec });
  return {
    pid: child.pid,
    send,
    terminate(): void {
      cutLifeline();
      killer ??= setTimeout(() => child.kill('SIGKILL'), LAST_RESORT_MS).unref();
    },
    // Asked at a steady pace, so the last answer is as good as the next.
    activeMs(): number | undefined {
      watcher?.send('measure');
      return activeMs;
    },
  };
};
