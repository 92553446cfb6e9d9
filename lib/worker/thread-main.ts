// The entry of a worker thread.
import { type MessagePort, parentPort, workerData } from 'node:worker_threads';
import type { BusDescriptors } from '../bridge/bus.js';
import { closeLoggers } from '../io/logger.js';
import { attachDicts, dictsAmong } from '../io/shared-dict.js';
import { attachMetrics } from '../metrics/place.js';
import { addCheckpoints } from '../observe/checkpoints.js';
import { startProfile } from '../observe/profile.js';
import { Hub } from '../pubsub/hub.js';
import { reportsStalls, type WorkerSpec } from '../runtime/messages.js';
import { AppWorker } from './app-worker.js';
import { loadApp } from './load-app.js';

const spec = workerData as WorkerSpec;
const supervisor = parentPort as MessagePort;
const writeProfile = startProfile(spec);
if (reportsStalls(spec)) addCheckpoints();

/** The app's own timers and sockets do not keep the thread. Its output passes through the parent, so that goes first. */
async function exit(): Promise<void> {
  writeProfile();
  const flush = (stream: NodeJS.WriteStream): Promise<unknown> => new Promise((resolve) => stream.write('', resolve));
  await closeLoggers();
  await Promise.all([flush(process.stdout), flush(process.stderr)]);
  process.exit(0);
}

async function main(): Promise<void> {
  attachDicts(dictsAmong(spec.descriptors.named), 'thread');
  attachMetrics(spec.descriptors.named.metrics, spec.block);
  Hub.install(spec.descriptors.named as BusDescriptors, spec.limits.subscriberBytes);
  const worker = await AppWorker.create(spec, await loadApp(spec.app), {
    post: (message) => supervisor.postMessage(message),
    end: () => void exit(),
  });
  supervisor.on('message', worker.receive.bind(worker));
}

// Thrown outside the promise, so that neither the app's handler for rejections nor a flag of Node can swallow it.
main().catch((error: unknown) => {
  process.removeAllListeners('uncaughtException');
  process.nextTick(() => {
    throw error;
  });
});
