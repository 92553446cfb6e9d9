import { join } from 'node:path';
import { packError } from '../../errors.js';
import { needsWatching, watchedWorker } from '../../monitoring/watchdog.js';
import type { FromWatcher, ToWatcher } from '../../monitoring/watcher-thread.js';
import type { FromWorker } from '../../runtime/messages.js';
import { encodeMessage, IpcChannel } from '../../ipc-channel.js';
import { Child, describeExit, IPC_FD } from './child.js';
import { relayParentMessages } from './parent-messages.js';
import { mapDescriptors, type ToProcess, WATCHER_IPC_FD } from './process-messages.js';
import { LAST_RESORT_MS, type Runner, type StartRunner, type StartSpare } from '../runner.js';

const spawnWorker = (): Child =>
  new Child(join(__dirname, 'process-main.js'), { more: process.connected ? ['pipe', 'ipc'] : ['pipe'] });

export const startProcess: StartRunner = (spec, events) => processRunner(spawnWorker(), spec, events);

export const startSpareProcess: StartSpare = (ahead, onEnd) => {
  const spare = spawnWorker();
  const child = spare.process;
  child
    .on('error', onEnd)
    .on('exit', onEnd)
    .once('close', () => spare.cut());
  const socket = child.pid === undefined ? undefined : spare.socket(IPC_FD);
  socket?.on('error', () => {}).write(encodeMessage<ToProcess>({ type: 'ahead', ahead }));
  return {
    run: (spec, events) => processRunner(spare, spec, events),
    discard: () => void child.kill('SIGKILL'),
  };
};

function processRunner(worker: Child, ...[spec, events]: Parameters<StartRunner>): Runner {
  const child = worker.process;
  const fail = (error: unknown): void => events.onMessage({ type: 'failed', error: packError(error) });
  let killer: NodeJS.Timeout | undefined;
  let activeMs: number | undefined;
  child.on('error', fail);
  child.on('close', (code, signal) => {
    worker.cut();
    clearTimeout(killer);
    events.onExit(describeExit(code, signal), code ?? undefined);
  });
  if (child.pid === undefined) return { pid: 0, send(): void {}, terminate(): void {} };
  if (child.connected) relayParentMessages(child);

  const main = new IpcChannel<ToProcess, FromWorker>(worker.socket(IPC_FD), (message) => {
    if (message.type === 'started') watcher?.send({ type: 'watch', worker: watchedWorker(spec) });
    events.onMessage(message);
  });
  const hear = (message: FromWatcher): void =>
    message.type === 'active' ? void (activeMs = message.ms) : events.onMessage(message);
  if (!needsWatching(spec)) worker.socket(WATCHER_IPC_FD).destroy();
  const watcher = needsWatching(spec)
    ? new IpcChannel<ToWatcher, FromWatcher>(worker.socket(WATCHER_IPC_FD), hear)
    : undefined;
  const send = (message: ToProcess): void => {
    if (worker.parentWatch < 0) return;
    if (message.type === 'stop') watcher?.send({ type: 'stop' });
    try {
      main.send(mapDescriptors(message, worker.pass));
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
      worker.cut();
      killer ??= setTimeout(() => child.kill('SIGKILL'), LAST_RESORT_MS).unref();
    },
    // Asked at a steady pace, so the last answer is as good as the next.
    activeMs(): number | undefined {
      watcher?.send({ type: 'measure' });
      return activeMs;
    },
  };
}
