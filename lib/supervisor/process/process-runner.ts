import { type ChildProcess, spawn, type StdioOptions } from 'node:child_process';
import { join } from 'node:path';
import type { Duplex } from 'node:stream';
import { host } from '../../bridge/host.js';
import { processes } from '../../bridge/processes.js';
import { packError } from '../../errors.js';
import { needsWatching, watchedWorker } from '../../monitoring/watchdog.js';
import type { FromWatcher, ToWatcher } from '../../monitoring/watcher-thread.js';
import type { FromWorker } from '../../runtime/messages.js';
import { encodeMessage, IpcChannel } from '../../ipc-channel.js';
import { relayParentMessages } from './parent-messages.js';
import { MAIN_IPC_FD, mapDescriptors, type ToProcess, WATCHER_IPC_FD } from './process-messages.js';
import { LAST_RESORT_MS, type Runner, type StartRunner, type StartSpare } from '../runner.js';

/** Node's flags that are about the parent's own script or debugging port. */
const OWN_FLAG = /^(--(inspect|input-type|test|watch|eval|print)|-(e|p|pe)$)/;

function inheritedFlags(): string[] {
  let own = false;
  // What does not begin with a dash is the value of the flag before it.
  return process.execArgv.filter((word) => !(own = word.startsWith('-') ? OWN_FLAG.test(word) : own));
}

interface WorkerProcess {
  child: ChildProcess;
  parentWatch: number;
}

function spawnWorker(): WorkerProcess {
  const [parentWatch, farEnd] = processes.createSocketPair();
  const stdio: StdioOptions = ['ignore', 'inherit', 'inherit', farEnd, 'pipe', 'pipe'];
  if (process.connected) stdio.push('ipc');
  try {
    const child = spawn(process.execPath, [...inheritedFlags(), join(__dirname, 'process-main.js')], { stdio });
    return { child, parentWatch };
  } catch (error) {
    host.close(parentWatch);
    throw error;
  } finally {
    host.close(farEnd);
  }
}

const socketsOf = (child: ChildProcess): Duplex[] => child.stdio as unknown as Duplex[];

/** A write to a worker that has just died fails. Node would then close the socket, and with it the unread reason. */
function survivingWrites(socket: Duplex): Duplex {
  const { _write, _writev } = socket;
  socket._write = (chunk, encoding, done) => _write.call(socket, chunk, encoding, () => done());
  socket._writev = (chunks, done) => _writev?.call(socket, chunks, () => done());
  return socket;
}

export const startProcess: StartRunner = (spec, events) => processRunner(spawnWorker(), spec, events);

export const startSpareProcess: StartSpare = (ahead, onEnd) => {
  const spare = spawnWorker();
  const { child, parentWatch } = spare;
  const release = (): void => host.close(parentWatch);
  child.on('error', onEnd).on('exit', onEnd).once('close', release);
  const socket = child.pid === undefined ? undefined : socketsOf(child)[MAIN_IPC_FD];
  socket?.on('error', () => {}).write(encodeMessage<ToProcess>({ type: 'ahead', ahead }));
  return {
    run(spec, events): Runner {
      child.off('close', release);
      return processRunner(spare, spec, events);
    },
    discard: () => void child.kill('SIGKILL'),
  };
};

function processRunner({ child, parentWatch }: WorkerProcess, ...[spec, events]: Parameters<StartRunner>): Runner {
  const fail = (error: unknown): void => events.onMessage({ type: 'failed', error: packError(error) });
  let cut = false;
  let killer: NodeJS.Timeout | undefined;
  let activeMs: number | undefined;
  /** The process then answers its clients, and exits. */
  const cutParentWatch = (): void => {
    if (!cut) host.close(parentWatch);
    cut = true;
  };
  child.on('error', fail);
  child.on('close', (code, signal) => {
    cutParentWatch();
    clearTimeout(killer);
    events.onExit(signal ? `was killed by ${signal}` : `exited with code ${code}`, code ?? undefined);
  });
  // It has no sockets either, and `error` and `close` follow.
  if (child.pid === undefined) return { pid: 0, send(): void {}, terminate(): void {} };
  if (child.connected) relayParentMessages(child);

  const sockets = socketsOf(child);
  const main = new IpcChannel<ToProcess, FromWorker>(survivingWrites(sockets[MAIN_IPC_FD]), (message) => {
    if (message.type === 'started') watcher?.send({ type: 'watch', worker: watchedWorker(spec) });
    events.onMessage(message);
  });
  const hear = (message: FromWatcher): void =>
    message.type === 'active' ? void (activeMs = message.ms) : events.onMessage(message);
  if (!needsWatching(spec)) sockets[WATCHER_IPC_FD].destroy();
  const watcher = needsWatching(spec)
    ? new IpcChannel<ToWatcher, FromWatcher>(sockets[WATCHER_IPC_FD], hear)
    : undefined;
  const pass = (fd: number): number => {
    processes.sendDescriptor(parentWatch, fd);
    return fd;
  };
  const send = (message: ToProcess): void => {
    if (cut) return;
    if (message.type === 'stop') watcher?.send({ type: 'stop' });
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
      cutParentWatch();
      killer ??= setTimeout(() => child.kill('SIGKILL'), LAST_RESORT_MS).unref();
    },
    // Asked at a steady pace, so the last answer is as good as the next.
    activeMs(): number | undefined {
      watcher?.send({ type: 'measure' });
      return activeMs;
    },
  };
}
