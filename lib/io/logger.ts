import { io, type LogProgress, type LogSettings, type NativeLog } from '../bridge/io.js';
import { codedError } from '../errors.js';
import type { Logger, LoggerOptions, WaitOptions } from '../types/io.js';
import { checkBytes } from './checks.js';
import { checkWait, Limit } from './limit.js';
import { logSettingsOf } from './log-settings.js';

const FLUSH_MS = 10_000;
/** Long enough for a collector to restart, and well within a worker's default grace. */
const CLOSE_MS = 5000;

const open = new Set<BatchingLogger>();

/** The buffer and the delivery are native, so records leave even while this thread is stuck. */
class BatchingLogger implements Logger {
  /** Until its thread has ended, or has been given up on. */
  private native: NativeLog | undefined;
  private final: LogProgress = { accepted: 0, settled: 0, dropped: 0 };
  private closing = false;
  /** Records that came while it was closing. */
  private late = 0;
  /** How many it had accepted when the script last ran out of work. */
  private acceptedAtExit = 0;
  /** Each is called when there is news. */
  private readonly waiters = new Set<() => void>();

  constructor(settings: LogSettings) {
    this.native = io.startLog(settings, (done) => (done ? this.detach() : this.wake()));
    if (open.size === 0) process.on('beforeExit', deliverBeforeExit);
    open.add(this);
  }

  get dropped(): number {
    return this.progress().dropped + this.late;
  }

  write(record: string | Uint8Array): boolean {
    checkBytes('a record', record);
    if (this.native && !this.closing) return this.native.write(record);
    this.late++;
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
    this.closing = true;
    this.native?.flush();
    const ended = (): boolean => {
      // Not before, since a thread that has been told to close no longer waits for a collector to come back.
      if (this.delivered) this.native?.close(0);
      return !this.native;
    };
    if (!aborted) await this.until(ended, Limit.of('close', options, CLOSE_MS));
    this.detach();
  }

  /** Keeps a script alive for its last records. It stays open, as other listeners may still write. */
  onBeforeExit(): void {
    const { accepted } = this.progress();
    if (this.delivered || accepted === this.acceptedAtExit) return;
    this.acceptedAtExit = accepted;
    // The thread reports what it gives up.
    this.flush({ timeoutMs: CLOSE_MS }).catch(() => {});
  }

  private get delivered(): boolean {
    const { accepted, settled } = this.progress();
    return settled >= accepted;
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
    if (open.size === 0) process.off('beforeExit', deliverBeforeExit);
    this.wake();
  }
}

function deliverBeforeExit(): void {
  for (const logger of open) logger.onBeforeExit();
}

/** A log that gathers records and delivers them in batches, from a thread of its own. */
export function createLogger(options: LoggerOptions = {}): Logger {
  return new BatchingLogger(logSettingsOf(options));
}

/** For a worker that is about to end. */
export async function closeLoggers(): Promise<void> {
  await Promise.all([...open].map((logger) => logger.close()));
}
