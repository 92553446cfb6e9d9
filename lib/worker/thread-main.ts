// The entry of a worker thread.
import { type MessagePort, workerData } from 'node:worker_threads';
import type { ToWorker, WorkerSpec } from '../runtime/messages.js';
import { runWorker } from './run-worker.js';

const { spec, supervisor } = workerData as { spec: WorkerSpec; supervisor: MessagePort };
const receive = runWorker(spec, 'thread', { post: (message) => supervisor.postMessage(message) });
// An app that awaits what nothing can settle ends the thread.
supervisor.on('message', (message: ToWorker) => void receive(message)).unref();
