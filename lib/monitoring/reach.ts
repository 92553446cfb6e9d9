// A process's side of the commands that look inside it. It runs on the watcher: the thread that watches those with
// handlers, and so answers while they are stuck. lib/cli/reach.ts is the caller's side.
import { MessageChannel } from 'node:worker_threads';
import { type Answer, type Call, type Commands, failed, serveCommands } from './control.js';
import type * as Sampling from './sampling/commands.js';
import { keepStall, type KeptStall } from './recent-stalls.js';
import type { Task, ThreadInfo } from './tasks.js';
import type * as Top from './top/look.js';
import type { WorkerList } from './worker-list.js';

/** A thread of this process that runs handlers, as its watcher has it. */
export interface HandlerThread {
  info: ThreadInfo;
  /** How long its event loop has slept. Only a thread's parent can tell, and anyone of the main thread. */
  idleMs?: () => number;
  /** For how long it has not moved, if its stalls are watched. */
  stillMs(): number | undefined;
  /** Posts the task to the thread, which calls `runTask`. */
  deliver(task: Task): void;
}

/** Something of a server that is in this process. */
export interface Part {
  thread?: HandlerThread;
  /** The processes that it has started, and that belong to the same server. */
  children?(): number[];
  /** Ports, and the paths of Unix sockets. */
  addresses?(): string[];
  /** With the descriptor of the counters that it speaks of. */
  workers?(): { list: WorkerList; counters: number } | undefined;
}

/** The answer to `describe`. */
export interface Description {
  threads: ThreadInfo[];
  children: number[];
  addresses: string[];
}

export const parts = new Set<Part>();
let withdrawCommands: (() => void) | undefined;

export const handlerThreads = (): HandlerThread[] => [...parts].flatMap(({ thread }) => thread ?? []);

export const threadHasEnded = (): Error => failed('The thread has ended before it answered', true);

/** Ends when the task has, or its thread. A stuck thread begins it once it is free. */
export function onThread(thread: HandlerThread, name: Task['name'], { args, send, signal }: Call): Promise<void> {
  const { port1: near, port2: port } = new MessageChannel();
  return new Promise((resolve, reject) => {
    near.on('message', (message: Answer) => {
      if ('piece' in message) return send(message.piece);
      if ('error' in message) reject(new Error(message.error));
      else resolve();
      near.close();
    });
    near.on('close', () => reject(threadHasEnded())).unref();
    if (signal.aborted) return near.close();
    signal.addEventListener('abort', () => near.close());
    thread.deliver({ name, args, thread: thread.info, port });
  });
}

/* eslint-disable @typescript-eslint/no-require-imports -- only once a command asks for it */
const sampling = (): typeof Sampling => require('./sampling/commands.js') as typeof Sampling;
const top = (): typeof Top => require('./top/look.js') as typeof Top;
/* eslint-enable */

const commands: Commands = {
  sample: (call) => sampling().sample(call),
  finishSampling: (call) => sampling().finishSampling(call),
  attach: (call) => top().attach(call),
  look: (call) => top().look(call),
  /** From a process of this server, which may not live until somebody looks. */
  stall: ({ args }) => keepStall(args as KeptStall),
  describe({ send }): void {
    const description: Description = {
      threads: handlerThreads().map(({ info }) => info),
      children: [...parts].flatMap((part) => part.children?.() ?? []).filter((pid) => pid > 0 && pid !== process.pid),
      addresses: [...parts].flatMap((part) => part.addresses?.() ?? []),
    };
    send(description);
  },
};

/** Lets commands reach it, until the function that this returns is called. */
export function offer(part: Part): () => void {
  parts.add(part);
  withdrawCommands ??= serveCommands(commands);
  return () => {
    parts.delete(part);
    if (parts.size === 0) withdrawCommands = void withdrawCommands?.();
  };
}
