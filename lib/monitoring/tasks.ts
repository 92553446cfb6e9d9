// What a command can have done on a thread that runs handlers. Nothing of a task is loaded before it is asked for.
import type { MessagePort } from 'node:worker_threads';
import type { Answer, Call } from './control.js';

export interface ThreadInfo {
  pid: number;
  /** Node's number for it, 0 for a main thread. */
  threadId: number;
  workerId: number;
  stage: string | undefined;
  /** Whether it is there for slow routes alone: an extra copy, or a worker of the pool of `auto`. */
  pool: boolean;
  /** The descriptor of the server's counters in its process, and its block in them. */
  counters: number;
  block: number;
}

/** What a task's module exports. It ends its answer by returning, and has to undo its work once `signal` aborts. */
export interface TaskModule {
  task(call: Call, thread: ThreadInfo): unknown;
}

/** By name, each module's path from here. */
const TASKS = { profile: './sampling/sampler.js', top: './top/task.js' };

export interface Task {
  name: keyof typeof TASKS;
  args: unknown;
  thread: ThreadInfo;
  /** To the watcher. Either side closes it. */
  port: MessagePort;
}

/** On the thread itself, between two callbacks. `prepare` sets up what the thread has done without so far. */
export async function runTask({ name, args, thread, port }: Task, prepare?: () => void): Promise<void> {
  const gone = new AbortController();
  const post = (message: Answer): void => port.postMessage(message);
  // A port that nobody listens to does not tell that it has closed.
  port.on('message', () => {}).on('close', () => gone.abort());
  port.unref();
  try {
    prepare?.();
    // eslint-disable-next-line @typescript-eslint/no-require-imports -- import() would pass through the program's loaders
    const module = require(TASKS[name]) as TaskModule;
    await module.task({ args, send: (piece) => post({ piece }), signal: gone.signal }, thread);
    post({ done: true });
  } catch (error) {
    post({ error: (error as Error).message });
  }
}
