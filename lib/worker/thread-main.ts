// The entry of a worker thread.
import { type MessagePort, workerData } from 'node:worker_threads';
import type { ThreadStart, ToWorker, WorkerSpec } from '../runtime/messages.js';
import { runWorker } from './run-worker.js';
import { standBy } from './stand-by.js';

const start = workerData as ThreadStart & { supervisor: MessagePort };
const { supervisor } = start;

function run(spec: WorkerSpec): void {
  const receive = runWorker(spec, 'thread', { post: (message) => supervisor.postMessage(message) });
  // An app that awaits what nothing can settle ends the thread.
  supervisor.on('message', (message: ToWorker) => void receive(message)).unref();
}

if ('spec' in start) run(start.spec);
else void standBy(start.ahead).then(() => supervisor.once('message', run));
