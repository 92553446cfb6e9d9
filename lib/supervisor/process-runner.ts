import { fork } from 'node:child_process';
import { join } from 'node:path';
import { packError } from '../errors.js';
import type { Descriptors, FromWorker, ToWorker, WorkerSpec } from '../runtime/messages.js';
import type { StartRunner } from './runner.js';

export type ToProcess = ToWorker | { type: 'spawn'; spec: WorkerSpec } | { type: 'terminate' };

/** A process that is told to terminate answers its clients first. This is how long it gets. */
const KILL_AFTER_MS = 1000;
/** Node's flags that are about the parent's own script or debugging port. */
const OWN_FLAG = /^--(inspect|input-type|test|watch)/;

/** Returns what a child inherits, in order from descriptor 4, and the numbers that it will know them by. */
function renumber({ counters, listeners, inbox, named }: Descriptors): [inherited: number[], Descriptors] {
  const inherited: number[] = [];
  const pass = (fd: number): number => 3 + inherited.push(fd);
  const passed = Object.fromEntries(Object.entries(named).map(([name, fd]) => [name, pass(fd)]));
  return [inherited, { counters: pass(counters), listeners: listeners.map(pass), inbox: pass(inbox), named: passed }];
}

export const startProcess: StartRunner = (spec, events) => {
  const [inherited, descriptors] = renumber(spec.descriptors);
  // Given Node's own array, fork() leaves out an --eval. So it is passed whenever it can be.
  const execArgv = process.execArgv.some((flag) => OWN_FLAG.test(flag)) ? [] : process.execArgv;
  const child = fork(join(__dirname, 'process-main.js'), {
    stdio: ['ignore', 'inherit', 'inherit', 'ipc', ...inherited],
    serialization: 'advanced',
    execArgv,
  });
  let killer: NodeJS.Timeout | undefined;
  // A message that finds the child gone is of no more use, and its exit is on the way.
  const send = (message: ToProcess): void => void (child.connected && child.send(message, () => {}));
  child.on('message', (message: FromWorker) => events.onMessage(message));
  child.on('error', (error) => events.onMessage({ type: 'failed', error: packError(error) }));
  child.on('close', (code, signal) => {
    clearTimeout(killer);
    events.onExit(signal ? `was killed by ${signal}` : `exited with code ${code}`, code ?? undefined);
  });
  try {
    send({ type: 'spawn', spec: { ...spec, descriptors } });
  } catch (error) {
    events.onMessage({ type: 'failed', error: packError(error) });
    child.kill('SIGKILL');
  }
  return {
    pid: child.pid ?? 0,
    send,
    terminate(): void {
      send({ type: 'terminate' });
      killer ??= setTimeout(() => child.kill('SIGKILL'), KILL_AFTER_MS).unref();
    },
  };
};
