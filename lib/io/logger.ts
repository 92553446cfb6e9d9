import { io, type LogProgress, type LogSettings, type NativeLog } from '../bridge/io.js';
import { codedError } from '../errors.js';
import type { Logger, LoggerOptions, WaitOptions } from '../types/io.js';
import { checkBytes, MAX_MS } from './checks.js';
import { checkWait, Limit } from './limit.js';
import { logSettingsOf } from './log-settings.js';

const FLUSH_MS = 10_000;
const CLOSE_MS = 1000;

const open = new Set<BatchingLogger>();

/** The buffer and the delivery are native, so records leave even while this thread is stuck. */
class BatchingLogger implements Logger {
  /** Until its thread has ended, or has been given up on. */
  private native: NativeLog | undefined;
  private final: LogProgress = { accepted: 0, settled: 0, dropped: 0 };
  /** Each is called when there is news. */
  private readonly waiters = new Set<() => void>();

  constructor(settings: LogSettings) {
    this.native = io.startLog(settings, (done) => (done ? this.detach() : this.wake()));
    open.add(this);
  }

  get dropped(): number {
    return this.progress().dropped;
  }

  write(record: string | Uint8Array): boolean {
    checkBytes('a record', record);
    if (this.native) return this.native.write(record);
    this.final.dropped++;
    return false;
  }

  async flush(options?: WaitOptions): Promise<void> {
    checkWait('flush', options);
    const { accepted } = this.progress();
    this.native?.flush();
    const limit = Limit.of('flush', options, FLUSH_MS);
    await this.until(() => this.progress().settled >= accepted, limit);
    if (!limit?.error) return;
    const { failure } = this.progress();
    if (!failure || limit.error.name === 'AbortError') throw limit.error;
    throw codedError('ETIMEDOUT', `${limit.error.message} (${failure.message})`, { cause: failure });
  }

  async close(options?: WaitOptions): Promise<void> {
    const aborted = options?.signal?.aborted;
    if (!aborted) checkWait('close', options);
    this.native?.close((options?.timeoutMs ?? CLOSE_MS) || MAX_MS);
    // The thread keeps to the same time, unless a resolver or a disk holds it.
    if (!aborted) await this.until(() => !this.native, Limit.of('close', options, CLOSE_MS));
    this.detach();
  }

  private progress(): LogProgress {
    return this.native?.progress() ?? this.final;
  }

  /** Resolves once `reached()` or the limit is. */
  private until(reached: () => boolean, limit: Limit | undefined): Promise<void> {
    return new Promise((resolve) => {
      const check = (): void => {
        if (!limit?.error && !reached()) return;
        limit?.clear();
        this.waiters.delete(check);
        this.native?.keepAlive(this.waiters.size > 0);
        resolve();
      };
      if (limit) limit.onExpiry = check;
      this.waiters.add(check);
      this.native?.keepAlive(true);
      check();
    });
  }

  private wake(): void {
    for (const check of this.waiters) check();
  }

  private detach(): void {
    if (!this.native) return;
    this.native.close(0);
    this.native.keepAlive(false);
    const { accepted, settled, dropped } = this.native.progress();
    this.final = { accepted, settled: accepted, dropped: dropped + accepted - settled };
    this.native = undefined;
    open.delete(this);
    this.wake();
  }
}

/** A log that gathers records and delivers them in batches, from a thread of its own. */
export function createLogger(options: LoggerOptions = {}): Logger {
  return new BatchingLogger(logSettingsOf(options));
}

/** For a worker that is about to end. */
export async function closeLoggers(): Promise<void> {
  await Promise.all([...open].map((logger) => logger.close()));
}
