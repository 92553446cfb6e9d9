// The entry of a worker process. The app runs on the main thread, and so has all that Node gives a program.
import { once } from 'node:events';
import { Socket } from 'node:net';
import { join } from 'node:path';
import { Worker } from 'node:worker_threads';
import { ports } from '../bridge/engine.js';
import { host } from '../bridge/host.js';
import { processes } from '../bridge/processes.js';
import { codedError, packError } from '../errors.js';
import type { FromWorker, ToWorker, WorkerSpec } from '../runtime/messages.js';
import { runWorker } from '../worker/run-worker.js';
import { standBy } from '../worker/stand-by.js';
import { AppSignals } from './app-signals.js';
import { Line } from '../line.js';
import { LIFELINE_FD, MAIN_LINE_FD, mapDescriptors, type ToProcess } from './process-messages.js';
import { needsWatching } from './watchdog.js';

/** Resolves once it watches, with a function that awaits the reports that it has yet to send. */
async function startWatcher(spec: WorkerSpec): Promise<() => Promise<unknown>> {
  // Node's flags and NODE_OPTIONS would run the app's preloads a second time.
  const watcher = new Worker(join(__dirname, 'watcher-main.js'), {
    workerData: { ...spec, oldModules: undefined },
    execArgv: [],
    env: {},
  });
  await once(watcher, 'message');
  watcher.unref();
  return () => {
    watcher.postMessage('finish');
    return once(watcher, 'message');
  };
}

function begin(spec: WorkerSpec): (message: ToWorker) => Promise<void> {
  // An app that awaits what nothing can settle ends the process, as it does under node.
  socket.unref();
  // A thread's end does this by itself, but process.exit() runs no native clean-up.
  process.on('exit', () => ports.abandon(spec.descriptors.counters, spec.block));
  const watching = needsWatching(spec) ? startWatcher(spec) : undefined;
  return runWorker(spec, 'process', {
    post: (message) => line.send(message),
    prepared: watching,
    finish: async () => {
      await (
        await watching
      )?.();
      await signals.deliver();
    },
  });
}

processes.holdLifeline(LIFELINE_FD);
let standingBy: Promise<void> | undefined;
let receiver: Promise<(message: ToWorker) => Promise<void>>;
const socket = new Socket({ fd: MAIN_LINE_FD });
const line = new Line<FromWorker, ToProcess>(socket, (sent) => {
  const taken: number[] = [];
  const message = mapDescriptors(sent, () => (taken[taken.length] = processes.takeDescriptor()));
  if (message.type === 'ahead') return void (standingBy = standBy(message.ahead));
  if (message.type === 'spawn') return void (receiver = Promise.resolve(standingBy).then(() => begin(message.spec)));
  if (message.type === 'stop') signals.onStop();
  // Loops and ports make their own duplicates, and listeners would keep the port open after it has stopped.
  void receiver.then((receive) => receive(message)).then(() => taken.forEach((fd) => host.close(fd)));
});

const signals = new AppSignals(() => {
  const error = packError(codedError('ERR_WORKER_DIED', 'The worker got SIGTERM'));
  line.send({ type: 'unfit', error: { ...error, stack: undefined }, stuck: false });
});
