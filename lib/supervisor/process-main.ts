// The entry of a worker process. The app runs in a thread, as in every model. That leaves this one free to
// watch it, and to notice that the master has gone, whatever the app is doing.
import { host } from '../bridge/host.js';
import { codedError, packError } from '../errors.js';
import { attachDicts, dictsAmong } from '../io/shared-dict.js';
import type { FromWorker, WorkerSpec } from '../runtime/messages.js';
import type { ToProcess } from './process-runner.js';
import type { Runner } from './runner.js';
import { startThread } from './thread-runner.js';

let runner: Runner | undefined;
/** The inherited listeners, until the thread is told to use them. */
let unused: number[] = [];
let lastPost: Promise<unknown> = Promise.resolve();

function post(message: FromWorker): void {
  lastPost = new Promise((resolve) => process.send?.(message, resolve));
}

function spawn(spec: WorkerSpec): Runner {
  const { counters, listeners, inbox, named } = spec.descriptors;
  for (const fd of [counters, inbox, ...listeners, ...Object.values(named)]) host.closeOnExec(fd);
  attachDicts(dictsAmong(named), 'process');
  unused = [...listeners];
  return startThread(spec, {
    onMessage(message): void {
      // The loop has its own duplicates now, and these would keep the port open after it has stopped.
      if (message.type === 'started') listeners.forEach((fd) => host.close(fd));
      post(message);
    },
    onExit: (_how, code) => void lastPost.then(() => process.stdout.write('', () => process.exit(code))),
  });
}

process.on('message', (message: ToProcess) => {
  if (message.type === 'start') unused = [];
  // They would keep the port open for as long as the app takes to load.
  if (message.type === 'stop') unused.splice(0).forEach((fd) => host.close(fd));
  if (message.type === 'spawn') runner = spawn(message.spec);
  else if (message.type === 'terminate') runner?.terminate();
  else runner?.send(message);
});

// Not exit(), which would wait for an app that is inside a synchronous call.
process.on('disconnect', () => process.kill(process.pid, 'SIGKILL'));

// A terminal and a service manager signal the whole group. What follows is for the master to decide.
for (const signal of ['SIGINT', 'SIGHUP']) process.on(signal, () => {});
process.on('SIGTERM', () => {
  const error = packError(codedError('ERR_WORKER_DIED', 'The worker got SIGTERM'));
  post({ type: 'unfit', error: { ...error, stack: undefined }, stuck: false });
});
