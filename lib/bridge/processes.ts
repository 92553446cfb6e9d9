import { nativePart } from './addon.js';

/**
 * A parent watch is a socket from a supervisor to a worker process. When the supervisor's end closes, the process does
 * `exit(1)`. Descriptors travel over it and are not inherited, since libuv clears O_NONBLOCK, for both processes, on
 * those that it passes by posix_spawn.
 */
interface Processes {
  createSocketPair(): [number, number];
  /** Keep `fd` open until the worker has answered: macOS may destroy it on the way. */
  sendDescriptor(parentWatch: number, fd: number): void;
  /** In the worker process, once. */
  watchParent(parentWatch: number): void;
  /** That file or folder is removed as this process ends with its supervisor. */
  removeWithParent(path: string): void;
  /** In the supervisor: one that the process has sent back over its parent watch. */
  receiveDescriptor(parentWatch: number): number;
  duplicate(fd: number): number;
  /** The next that has been sent. It holds the thread until that has come. */
  takeDescriptor(): number;
  /** What this thread has asked of libuv and awaits: work for its pool, and connects, writes and shutdowns. */
  pendingRequests(): number;
  /** Answers the clients of the workers' own loops, lets the loggers deliver, and ends the process. */
  exit(code: number): never;
}

export const processes = nativePart<Processes>('processes');
