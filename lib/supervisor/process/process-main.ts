// The entry of a worker process. The app runs on the main thread, and so has all that Node gives a program.
import { Socket } from 'node:net';
import { ports } from '../../bridge/engine.js';
import { host } from '../../bridge/host.js';
import { processes } from '../../bridge/processes.js';
import { codedError, packError } from '../../errors.js';
import { needsWatching, threadInfoOf } from '../../monitoring/watchdog.js';
import { WatcherThread } from '../../monitoring/watcher-thread.js';
import type { FromWorker, ToWorker, WorkerSpec } from '../../runtime/messages.js';
import { runWorker } from '../../worker/run-worker.js';
import { standBy } from '../../worker/stand-by.js';
import { AppSignals } from './app-signals.js';
import { IpcChannel } from '../../ipc-channel.js';
import { IPC_FD, PARENT_WATCH_FD } from './child.js';
import { mapDescriptors, type ToProcess, WATCHER_IPC_FD } from './process-messages.js';

function begin(spec: WorkerSpec): (message: ToWorker) => Promise<void> {
  const { counters } = spec.descriptors;
  // An app that awaits what nothing can settle ends the process, as it does under node.
  socket.unref();
  // A thread's end does this by itself, but process.exit() runs no native clean-up.
  process.on('exit', () => ports.abandon(counters, spec.block));
  const watcher = needsWatching(spec) ? new WatcherThread({ counters, supervisorFd: WATCHER_IPC_FD }) : undefined;
  const post = (message: FromWorker): void => {
    ipc.send(message);
    const thread = message.type === 'started' ? threadInfoOf(spec, 0) : undefined;
    // With nothing to watch, the thread is there for commands alone, and the start has not waited for it.
    if (thread) (watcher ?? new WatcherThread({ counters })).send({ type: 'offer', offer: { thread } });
  };
  return runWorker(spec, 'process', {
    post,
    prepared: watcher?.flush(),
    finish: async () => {
      await watcher?.flush();
      await signals.deliver();
    },
  });
}

processes.watchParent(PARENT_WATCH_FD);
let standingBy: Promise<void> | undefined;
let receiver: Promise<(message: ToWorker) => Promise<void>>;
const socket = new Socket({ fd: IPC_FD });
const ipc = new IpcChannel<FromWorker, ToProcess>(socket, (sent) => {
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
  ipc.send({ type: 'unfit', error: { ...error, stack: undefined }, stuck: false });
});
