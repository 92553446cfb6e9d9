import type { SocketOptions } from '../types/options.js';
import { nativePart } from './addon.js';

/** A Unix socket's path, or a numeric host and a port. */
export type Endpoint = { path: string } | { host: string; port: number };

interface Host {
  readonly poller: 'epoll' | 'kqueue';
  /** Whether the kernel spreads connections over several listeners on one port. */
  readonly balancesListeners: boolean;
  readonly canPin: boolean;
  allowedCpus(): number[];
  /** The allowed CPUs, capped by the cgroup quota. */
  usableCpuCount(): number;
  /** Keeps the calling thread on one CPU. */
  pin(cpu: number): void;
  /** How long a thread of this process has run, and has waited for a CPU. Undefined where the system does not tell. */
  threadTimes(threadId: number): { ranMs: number; waitedMs: number } | undefined;
  /** Whether the thread has a CPU or waits for one. False where the system does not tell. */
  isRunnable(threadId: number): boolean;
  /** How long the main thread's event loop has slept, up to this moment. */
  mainThreadIdleMs(): number;
  /** Keeps the signal of V8's profiler from waking this thread's loop. libuv counts no sleep that a signal ends. */
  sleepThroughSampling(on: boolean): void;
  /** Neither waits nor fails. False asks the writer to pause, and an empty write asks again. */
  writeOutput(fd: 1 | 2, bytes: string | Uint8Array): boolean;
  /** What the reader has yet to take. */
  heldOutputBytes(fd: 1 | 2): number;
  /** Has V8 collect this thread's garbage, in the small steps that it takes under memory pressure. */
  beginCollection(): void;
  /** See lib/monitoring/regexps.ts. */
  hasInterruptedRegExp(): boolean;
  /** Has malloc give its free pages back. */
  trimHeap(): void;
  /** Throws if the port is taken. The descriptor holds it for balanced listeners, and takes no connections. */
  reservePort(endpoint: Endpoint): number;
  portOf(fd: number): number;
  listen(endpoint: Endpoint, options: SocketOptions, backlog: number, balanced: boolean): number;
  close(fd: number): void;
  /** Why this Node cannot serve HTTP/2, or empty. */
  http2Problem(version: string): string;
  /** Returns a descriptor that threads can share and processes inherit. */
  createSharedMemory(sizeBytes: number): number;
  mapSharedMemory(fd: number): ArrayBuffer;
}

export const host = nativePart<Host>('host');
