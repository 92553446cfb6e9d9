import { join } from 'node:path';
import { packError } from '../../errors.js';
import { needsWatching, watchedWorker } from '../../monitoring/watchdog.js';
import type { FromWatcher, ToWatcher } from '../../monitoring/watcher-thread.js';
import type { FromWorker } from '../../runtime/messages.js';
import { encodeMessage, IpcChannel } from '../../ipc-channel.js';
import { Child, IPC_FD } from './child.js';
import { relayParentMessages } from './parent-messages.js';
import { mapDescriptors, type ToProcess, WATCHER_IPC_FD } from './process-messages.js';
import { LAST_RESORT_MS, type Runner, type Spawn, type StartRunner } from '../runner.js';

export const spawnProcess: Spawn = (ahead, onEnd) => {
  const child = new Child(join(__dirname, 'process-main.js'), { more: process.connected ? ['pipe', 'ipc'] : ['pipe'] });
  child.onEnd('close', () => child.cut());
  if (onEnd) child.onEnd('exit', onEnd);
  if (ahead && child.process) {
    const socket = child.socket(IPC_FD).on('error', () => {});
    socket.write(encodeMessage<ToProcess>({ type: 'ahead', ahead }));
  }
  return { run: (spec, events) => processRunner(child, spec, events), discard: () => child.kill() };
};

function processRunner(worker: Child, ...[spec, events]: Parameters<StartRunner>): Runner {
  const fail = (error: unknown): void => events.onMessage({ type: 'failed', error: packError(error) });
  let killer: NodeJS.Timeout | undefined;
  let activeMs: number | undefined;
  worker.onEnd('close', ({ how, code, error }) => {
    clearTimeout(killer);
    if (error) fail(error);
    events.onExit(how, code ?? undefined);
  });
  if (!worker.process) return { pid: 0, send(): void {}, terminate(): void {} };
  if (worker.process.connected) relayParentMessages(worker.process);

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
      worker.kill();
    }
  };
  send({ type: 'spawn', spec });
  return {
    pid: worker.pid,
    send,
    terminate(): void {
      worker.cut();
      killer ??= setTimeout(() => worker.kill(), LAST_RESORT_MS).unref();
    },
    // Asked at a steady pace, so the last answer is as good as the next.
    activeMs(): number | undefined {
      watcher?.send({ type: 'measure' });
      return activeMs;
    },
  };
}
