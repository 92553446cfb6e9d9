// In any other copy, a timer of the start fires only if the copy needs it to get to its `listen()`.
import { performance } from 'node:perf_hooks';
import { clearInterval, setImmediate, setInterval } from '../../timers.js';
import { facts } from './facts.js';
import { interceptTimers, type Timer } from './timers.js';

const CHECK_MS = 100;

/** Unlike the clock, this does not run faster than the program on a machine that is overloaded. */
export const idleMs = (): number => performance.eventLoopUtilization().idle;

export class HeldTimers {
  /** Whether a timer that is background work has fired in this copy since it began to serve. */
  hasRunBackground = false;
  private serves = false;
  /** Those that have come due. */
  private readonly held = new Map<Timer, () => void>();
  private readonly checking = setInterval(() => this.release(), CHECK_MS).unref();

  constructor(everywhere: boolean) {
    interceptTimers((timer) => (fire) => {
      const isNeeded = this.isNeeded(timer);
      if (!isNeeded && !everywhere) return void this.held.set(timer, fire);
      this.hasRunBackground ||= !isNeeded && this.serves;
      this.held.delete(timer);
      fire();
    });
  }

  onServing(): void {
    this.serves = true;
    clearInterval(this.checking);
  }

  /** The first copy may turn out to have waited for one, on its way to a further server. */
  release(): void {
    for (const [timer, fire] of this.held) {
      if (this.isNeeded(timer) && this.held.delete(timer)) setImmediate(fire);
    }
  }

  private isNeeded({ site, scheduler }: Timer): boolean {
    if (scheduler) return false;
    const patienceMs = facts.timers.get(site);
    // One that the first copy never set is on a way that only this start has taken, such as a retry.
    return patienceMs === 0 || (!this.serves && idleMs() >= (patienceMs ?? 0));
  }
}
