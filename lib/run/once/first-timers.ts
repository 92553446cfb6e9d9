// The first copy learns which of its timers its start has to wait for. The others are background work.
import { performance } from 'node:perf_hooks';
import { setImmediate } from '../../timers.js';
import { isNextRound } from './calls.js';
import { currentCause, runAsTimer } from './cause.js';
import { facts, note } from './facts.js';
import { interceptTimers, LOCKER, type Timer } from './timers.js';

/**
 * A start can also depend on a timer in ways that do not show, as through a flag that it polls. So a copy that has been
 * idle for this much longer than the first took gets those that had fired there: first the ones that had also ended.
 */
const PATIENCE_MS = { ended: 1000, recurring: 10_000 };

interface Site {
  /** The latest that was set there. */
  timer: Timer;
  /** The sites of the timers that led to its first one. */
  after: ReadonlySet<string>;
  hasFired: boolean;
  isAwaited: boolean;
}

export class FirstTimers {
  private readonly sites = new Map<string, Site>();

  constructor(isRecording: () => boolean, onNew: () => void) {
    interceptTimers((timer) => {
      if (!isRecording()) return (fire) => fire();
      const after = currentCause()?.timers ?? new Set<string>();
      const site = this.sites.get(timer.site) ?? { timer, after, hasFired: false, isAwaited: false };
      site.timer = timer;
      this.sites.set(timer.site, site);
      if (!facts.timers.has(timer.site)) {
        note('timers', timer.site, Infinity);
        onNew();
      }
      // One that is set again after the start has seemed to wait for it is a job, which was between two timers then.
      for (const [key, earlier] of this.sites) {
        if (facts.timers.get(key) !== 0 || !isNextRound(earlier.timer.frames, timer.frames)) continue;
        note('timers', key, performance.now() + PATIENCE_MS.recurring);
        onNew();
      }
      const timers = new Set(after).add(timer.site);
      return (fire) => {
        if (!isRecording()) return fire();
        site.hasFired = true;
        if (runAsTimer(timers, fire) || timer.isPromise) site.isAwaited = true;
      };
    });
  }

  /** Those that fire in no other copy, less the ones that their callbacks set. */
  get background(): Timer[] {
    const isBackground = (key: string): boolean => facts.timers.get(key) !== 0;
    return [...this.sites.values()]
      .filter(({ timer, hasFired }) => isBackground(timer.site) && (hasFired || timer.isSet()))
      .filter(({ timer, after }) => timer.scheduler !== LOCKER && ![...after].some(isBackground))
      .map(({ timer }) => timer);
  }

  /** The start has come to a `listen()`. */
  onListen(): void {
    const leading = currentCause()?.timers;
    const fired = [...this.sites.values()].filter(({ timer, hasFired }) => hasFired && !timer.scheduler);
    // An interval may be cleared just after that call.
    setImmediate(() => {
      const set = [...this.sites.values()].filter(({ timer }) => timer.isSet());
      for (const { timer, isAwaited } of fired) {
        const hasEnded = !set.some((later) => isNextRound(timer.frames, later.timer.frames));
        const isNeeded = hasEnded && (isAwaited || leading?.has(timer.site));
        const patienceMs = isNeeded ? 0 : performance.now() + PATIENCE_MS[hasEnded ? 'ended' : 'recurring'];
        if (patienceMs < (facts.timers.get(timer.site) as number)) note('timers', timer.site, patienceMs);
      }
    });
  }
}
