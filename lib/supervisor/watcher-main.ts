// The thread that watches a worker process's main thread, which runs the app.
import { Socket } from 'node:net';
import { type MessagePort, parentPort, workerData } from 'node:worker_threads';
import { host } from '../bridge/host.js';
import type { WorkerSpec } from '../runtime/messages.js';
import { Line } from '../line.js';
import { type FromWatcher, type ToWatcher, WATCHER_LINE_FD } from './process-messages.js';
import { Watchdog } from './watchdog.js';

const mainThread = parentPort as MessagePort;
const idleMs = (): number => host.mainThreadIdleMs();
const watchdog = new Watchdog(workerData as WorkerSpec, { threadId: 0, idleMs }, (message) => line.send(message));
const line = new Line<FromWatcher, ToWatcher>(new Socket({ fd: WATCHER_LINE_FD }), (message) => {
  if (message === 'started') watchdog.start();
  else if (message === 'stop') void watchdog.stopStalls();
  else line.send({ type: 'active', ms: performance.now() - idleMs() });
});

mainThread.on('message', () => void watchdog.stopStalls().then(() => mainThread.postMessage('finished')));
mainThread.postMessage('watching');
