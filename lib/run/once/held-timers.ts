// In any other copy, a timer of the start fires only if the copy needs it to get to its `listen()`.
import { performance } from 'node:perf_hooks';
import { clearInterval, setImmediate, setInterval, setTimeout } from '../../timers.js';
import { LONGEST_START_MS } from './cause.js';
import { facts } from './facts.js';
import { AT_EVENT, interceptTimers, LOCKER, type Timer } from './timers.js';

const CHECK_MS = 100;

/** Unlike the clock, this does not run faster than the program on a machine that is overloaded. */
export const idleMs = (): number => performance.eventLoopUtilization().idle;

export class HeldTimers {
  /** Whether a timer that is background work has fired in this copy since it began to serve. */
  hasRunBackground = false;
  private serves = false;
  /** Those that have come due. */
  private readonly held = new Map<Timer, () => void>();
  private readonly seen = new Set<string>();
  /** As in `db.once('open', …)`. A socket calls back for the start and for requests alike, so only the site tells. */
  private readonly expected = new Set<string>();
  private readonly checking = setInterval(() => this.release(), CHECK_MS).unref();

  constructor(everywhere: boolean) {
    interceptTimers((timer) => {
      this.seen.add(timer.site);
      this.expected.delete(timer.site);
      return (fire) => {
        const isNeeded = this.isNeeded(timer);
        if (!isNeeded && (!everywhere || timer.scheduler === LOCKER)) return void this.held.set(timer, fire);
        this.hasRunBackground ||= !isNeeded && this.serves;
        this.held.delete(timer);
        fire();
      };
    }, this.expected);
  }

  onServing(): void {
    if (this.serves) return;
    this.serves = true;
    clearInterval(this.checking);
    // While any is expected, each timer of a request costs a stack trace.
    setTimeout(() => this.expected.clear(), LONGEST_START_MS).unref();
  }

  /** The first copy has told of these. */
  onSites(sites: Iterable<string>): void {
    for (const site of sites) if (site.startsWith(AT_EVENT) && !this.seen.has(site)) this.expected.add(site);
    this.release();
  }

  /** The first copy may turn out to have waited for one, on its way to a further server. */
  private release(): void {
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
