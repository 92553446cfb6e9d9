// The entry of a worker thread.
import { type MessagePort, workerData } from 'node:worker_threads';
import type * as Tasks from '../monitoring/tasks.js';
import type { Ahead, ToWorker, WorkerSpec } from '../runtime/messages.js';
import { runWorker } from './run-worker.js';
import { standBy } from './stand-by.js';

const { ahead, supervisor } = workerData as { ahead: Ahead | undefined; supervisor: MessagePort };

// eslint-disable-next-line @typescript-eslint/no-require-imports -- only once a command asks for it
const tasks = (): typeof Tasks => require('../monitoring/tasks.js') as typeof Tasks;

function run(spec: WorkerSpec): void {
  const receive = runWorker(spec, 'thread', { post: (message) => supervisor.postMessage(message) });
  const onMessage = (message: ToWorker | { type: 'task'; task: Tasks.Task }): void =>
    void (message.type === 'task' ? tasks().runTask(message.task) : receive(message));
  // An app that awaits what nothing can settle ends the thread.
  supervisor.on('message', onMessage).unref();
}

void Promise.resolve(ahead && standBy(ahead)).then(() => supervisor.once('message', run));
