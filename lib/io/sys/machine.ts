import { host } from '../../bridge/host.js';
import { sys } from '../../bridge/sys.js';
import { checkInteger } from './checks.js';

/** What this build can do on this system. */
export const features: {
  readonly poller: 'epoll' | 'kqueue';
  /** Whether `listen({ reusePort: true })` is supported. */
  readonly reusePort: boolean;
  /** Whether `pin` is supported. */
  readonly pin: boolean;
} = Object.freeze({ poller: host.poller, reusePort: host.balancesListeners, pin: host.canPin });

/** The ids of the CPUs that the calling thread may run on. */
export function cpus(): number[] {
  return host.allowedCpus();
}

/** Keeps the calling thread, and the threads that it starts, on one CPU. Throws ENOTSUP without `features.pin`. */
export function pin(cpu: number): void {
  host.pin(checkInteger(cpu, 'cpu', 0, 2 ** 31 - 1));
}

/** A monotonic clock in milliseconds, with a fraction. Its readings compare across threads and processes. */
export const now: () => number = sys.now;
