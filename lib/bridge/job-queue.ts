// The kernel's part of a queue of offloaded requests: see native/binding/job_queue.cc.
import { nativePart } from './addon.js';

export interface QueueReader {
  /** Has `onReadable` called once, when a job waits. It keeps the process alive until then. */
  wait(): void;
  /** The descriptor of the oldest job, or -1 if another process has been quicker. */
  take(): number;
  /** From then on, `wait()` does not keep the process alive. */
  unref(): void;
  close(): void;
}

interface JobQueue {
  /** It duplicates `fd`. */
  openReader(fd: number, onReadable: () => void): QueueReader;
  /** Keep `job` open until its taker has answered: macOS may destroy it on the way. 0 or -errno. */
  offer(fd: number, job: number): number;
}

export const jobQueue = nativePart<JobQueue>('jobQueue');
