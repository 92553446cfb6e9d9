import { codedError } from '../errors.js';
import type { WaitOptions } from '../types/io.js';
import { checkKeys, checkMs, invalid, WAIT_KEYS } from './checks.js';

/** Shaped as Node's own. */
function abortError(what: string, signal: AbortSignal): Error {
  const error = codedError('ABORT_ERR', `${what} was aborted`, { cause: signal.reason });
  error.name = 'AbortError';
  return error;
}

/** Checks a call's options, and throws if its signal has aborted already. */
export function checkWait(what: string, options: WaitOptions | undefined, keys: readonly string[] = WAIT_KEYS): void {
  if (options === undefined) return;
  checkKeys(what, options, keys);
  const { timeoutMs, signal } = options;
  if (timeoutMs !== undefined) checkMs('timeoutMs', timeoutMs);
  if (signal === undefined) return;
  if (typeof signal?.addEventListener !== 'function') throw invalid('signal', 'an AbortSignal', signal);
  if (signal.aborted) throw abortError(what, signal);
}

/** Many calls may wait on one signal, and Node warns of a leak from the eleventh listener on. */
const watchers = new WeakMap<AbortSignal, Set<Limit>>();

/** The timeout and the signal of one call, which may wait for several things in turn. */
export class Limit {
  /** Set once the time is up or the signal has aborted. */
  error: Error | undefined;
  /** Ends what the call waits for at present. */
  onExpiry: ((error: Error) => void) | undefined;
  private readonly timer: NodeJS.Timeout | undefined;
  private readonly siblings: Set<Limit> | undefined;

  /** For options that have passed `checkWait`. Undefined if they set no limit. */
  static of(what: string, options: WaitOptions | undefined, defaultMs = 0): Limit | undefined {
    const timeoutMs = options?.timeoutMs ?? defaultMs;
    return timeoutMs > 0 || options?.signal ? new Limit(what, timeoutMs, options?.signal) : undefined;
  }

  private static watch(signal: AbortSignal): Set<Limit> {
    const limits = new Set<Limit>();
    watchers.set(signal, limits);
    signal.addEventListener('abort', () => limits.forEach((limit) => limit.expire(abortError(limit.what, signal))), {
      once: true,
    });
    return limits;
  }

  private constructor(
    private readonly what: string,
    timeoutMs: number,
    signal: AbortSignal | undefined,
  ) {
    if (timeoutMs > 0) {
      const onTimeout = (): void => this.expire(codedError('ETIMEDOUT', `${what} timed out after ${timeoutMs} ms`));
      this.timer = setTimeout(onTimeout, timeoutMs);
    }
    if (signal) this.siblings = (watchers.get(signal) ?? Limit.watch(signal)).add(this);
  }

  clear(): void {
    clearTimeout(this.timer);
    this.siblings?.delete(this);
  }

  private expire(error: Error): void {
    this.clear();
    this.error = error;
    this.onExpiry?.(error);
  }
}
