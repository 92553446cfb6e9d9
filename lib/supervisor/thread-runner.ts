import { join } from 'node:path';
import { MessageChannel, type MessagePort, receiveMessageOnPort, Worker } from 'node:worker_threads';
import { ports } from '../bridge/engine.js';
import { processes } from '../bridge/processes.js';
import { packError } from '../errors.js';
import { offer } from '../monitoring/reach.js';
import type { Task } from '../monitoring/tasks.js';
import { threadInfoOf, Watchdog, watchedWorker } from '../monitoring/watchdog.js';
import type { FromWorker } from '../runtime/messages.js';
import { LAST_RESORT_MS, type Runner, type Spawn, type StartRunner } from './runner.js';

/** A thread that outlasts its termination by this long is taken to be inside a synchronous call. */
const STUCK_MS = 50;

/** Those that have been given up on, and have yet to end. */
const stranded = new Set<Worker>();

/** Node would wait for them. */
function exitPastStranded(code: number): void {
  const listeners = process.listeners('exit');
  for (const later of listeners.slice(listeners.indexOf(exitPastStranded) + 1)) later.call(process, code);
  processes.exit(Number(process.exitCode ?? code));
}

function strand(worker: Worker): Promise<void> {
  if (stranded.size === 0) process.on('exit', exitPastStranded);
  stranded.add(worker);
  worker.unref();
  return new Promise((resolve) =>
    worker.once('exit', () => {
      stranded.delete(worker);
      if (stranded.size === 0) process.off('exit', exitPastStranded);
      resolve();
    }),
  );
}

export const spawnThread: Spawn = (ahead, onEnd) => {
  // `parentPort` is left to the app, whose libraries may post to it.
  const { port1: line, port2: supervisor } = new MessageChannel();
  const worker = new Worker(join(__dirname, '../worker/thread-main.js'), {
    workerData: { ahead, supervisor },
    transferList: [supervisor],
  });
  worker.on('error', () => {}).on('exit', () => onEnd?.());
  worker.unref();
  return {
    run(spec, events): Runner {
      worker.ref();
      line.postMessage(spec);
      return threadRunner(worker, line, spec, events);
    },
    discard: () => void worker.terminate(),
  };
};

function threadRunner(worker: Worker, line: MessagePort, ...[spec, events]: Parameters<StartRunner>): Runner {
  const idleMs = (): number => worker.performance.eventLoopUtilization().idle;
  const watched = { ...watchedWorker(spec), counters: spec.descriptors.counters, threadId: worker.threadId, idleMs };
  const watchdog = new Watchdog(watched, (message) => events.onMessage(message));
  const timers: NodeJS.Timeout[] = [];
  let ended = false;
  let withdraw: (() => void) | undefined;
  const onStarted = (): void => {
    watchdog.start();
    const info = threadInfoOf(spec, watched.threadId);
    const deliver = (task: Task): void => line.postMessage({ type: 'task', task }, [task.port]);
    if (info) withdraw = offer({ thread: { info, idleMs, stillMs: () => watchdog.stillMs(), deliver } });
  };
  const hear = (message: FromWorker): void => {
    if (message.type === 'started') onStarted();
    events.onMessage(message);
  };
  const end: typeof events.onExit = (...how) => {
    if (ended) return;
    ended = true;
    for (let last; (last = receiveMessageOnPort(line));) hear(last.message as FromWorker);
    line.close();
    timers.forEach(clearTimeout);
    watchdog.stop();
    withdraw?.();
    events.onExit(...how);
  };
  line.on('message', hear);
  worker.on('error', (error) => events.onMessage({ type: 'failed', error: packError(error) }));
  worker.on('exit', (code) => end(`exited with code ${code}`, code));
  return {
    pid: process.pid,
    send(message): void {
      if (message.type === 'stop') void watchdog.stopStalls();
      line.postMessage(message);
    },
    terminate(): void {
      if (timers.length > 0) return;
      void worker.terminate();
      timers.push(
        setTimeout(() => ports.abandon(spec.descriptors.counters, spec.block), STUCK_MS),
        setTimeout(() => end('is stuck in a synchronous call', undefined, strand(worker)), LAST_RESORT_MS),
      );
    },
    activeMs: () => worker.performance.eventLoopUtilization().active,
  };
}
