import { nativePart } from './addon.js';
import type { Endpoint } from './host.js';
import type { TlsContext, TlsOutcome } from './tls.js';

export type Bytes = string | Uint8Array;
type SystemError = Error & { code: string; syscall: string };

/** See native/binding/io_reactor.cc. Connections go by slot, and results below zero are -errno. */
export interface Reactor {
  readonly readySlots: ArrayBuffer;
  /** What the last `read` brought. */
  readonly received: ArrayBuffer;
  open(endpoint: Endpoint): number;
  connectStatus(slot: number): number;
  startTls(slot: number, context: TlsContext, host: string): void;
  shake(slot: number): number;
  tlsOutcome(slot: number): TlsOutcome;
  read(slot: number): number;
  /** Returns how many bytes were not taken. */
  write(slot: number, data: Bytes): number;
  endWriting(slot: number): void;
  isQuiet(slot: number): boolean;
  close(slot: number): void;
  keepAlive(on: boolean): void;
}

export interface CommandSettings {
  file: string;
  searchPath: string;
  args: readonly string[];
  /** Each is `NAME=value`. */
  environment: string[];
  /** Empty for the caller's. */
  directory: string;
  input: Bytes;
  maxBytes: number;
}

export interface CommandResult {
  failure?: SystemError;
  /** -1 after a signal. */
  code: number;
  signal: number;
  overflowed: boolean;
  output: ArrayBuffer;
  errors: ArrayBuffer;
}

/** Usable until its `onDone` has returned. */
interface NativeCommand {
  kill(): void;
  result(): CommandResult;
}

export interface LogSettings {
  kind: 'tcp' | 'udp' | 'unix' | 'file' | 'stdout';
  /** A host or a path. */
  name: string;
  port: number;
  /** Names the file's option in an error. */
  option: string;
  flushBytes: number;
  flushMs: number;
  maxBytes: number;
}

/** Counts of records. See native/io/log_writer.h. */
export interface LogProgress {
  accepted: number;
  settled: number;
  dropped: number;
  failure?: SystemError;
}

/** Usable until its `onNews(1)` has returned. */
export interface NativeLog {
  write(record: Bytes): boolean;
  flush(): void;
  close(graceMs: number): void;
  progress(): LogProgress;
  keepAlive(on: boolean): void;
}

export type DictValue = string | number | boolean | Buffer;

/** SharedDict::Outcome in native/memory/shared_dict.h. */
export const enum Stored {
  Done,
  Exists,
  TooLarge,
  Full,
}

export interface NativeDict {
  get(key: string): DictValue | undefined;
  store(key: string, value: DictValue | Uint8Array, ttlMs: number, replace: boolean): Stored;
  increment(key: string, by: number, ttlMs: number): number | 'tooLarge' | 'full' | 'notANumber';
  remove(key: string): boolean;
  /** Frees the locks of processes that have ended. */
  recover(): void;
  /** Makes this the dictionary that `findDict` gives, in every thread of the process. */
  list(name: string): void;
  unlist(name: string): void;
  /** For its maker to call, before any other use. */
  declareCache(): void;
  /** Whether a dictionary of that size could hold those of its entries that may not be evicted. */
  fitsIn(sizeBytes: number): boolean;
}

interface Io {
  createReactor(onReady: (count: number) => void): Reactor;
  startCommand(settings: CommandSettings, onDone: () => void): NativeCommand;
  startLog(settings: LogSettings, onNews: (done: 0 | 1) => void): NativeLog;
  /** Takes a descriptor from `host.createSharedMemory`, and does not keep it. */
  mapDict(fd: number): NativeDict;
  /** The process's dictionary of that name, which is made if it is missing. */
  findDict(name: string, sizeBytes: number, cache: boolean): NativeDict;
}

export const io = nativePart<Io>('io');
