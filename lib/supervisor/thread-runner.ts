import { join } from 'node:path';
import { Worker } from 'node:worker_threads';
import { packError } from '../errors.js';
import type { StallWatch } from '../observe/stall-watch.js';
import type { FromWorker } from '../runtime/messages.js';
import type { StartRunner } from './runner.js';
import { watch, watchStalls } from './watchdog.js';

export const startThread: StartRunner = (spec, events) => {
  const worker = new Worker(join(__dirname, '../worker/thread-main.js'), { workerData: spec });
  let unwatch: (() => void) | undefined;
  let stalls: StallWatch | undefined;
  const report = (message: FromWorker): void => events.onMessage(message);
  worker.on('message', (message: FromWorker) => {
    // Not sooner, as `init` may block.
    if (message.type === 'started') {
      unwatch = watch(worker, spec, report);
      stalls = watchStalls(worker, spec, report);
    }
    events.onMessage(message);
  });
  worker.on('error', (error) => events.onMessage({ type: 'failed', error: packError(error) }));
  worker.on('exit', (code) => {
    unwatch?.();
    stalls?.stop();
    events.onExit(`exited with code ${code}`, code);
  });
  return {
    pid: process.pid,
    send(message): void {
      // `dispose` may block too.
      if (message.type === 'stop') stalls?.stop();
      worker.postMessage(message);
    },
    terminate: () => void worker.terminate(),
    activeMs: () => worker.performance.eventLoopUtilization().active,
  };
};
