// Finds the timers that the program or a scheduler sets outside any request, in all the ways that Node has.
import timers from 'node:timers';
import promises from 'node:timers/promises';
import { isOfProgram } from '../../monitoring/frames.js';
import { type Callable, type Caller, callers, intercept, packageOf, siteOf } from './calls.js';
import { isStart } from './cause.js';

const SCHEDULERS = new Set([
  ...['node-cron', 'cron', 'croner', 'node-schedule', 'long-timeout', '@nestjs/schedule', 'toad-scheduler'],
  ...['bree', '@breejs/later', 'safe-timers', 'set-interval-async'],
]);
/** In another copy, its timer would take the first copy's renewal of a lock for a theft. */
export const LOCKER = 'proper-lockfile';
/** Starts the site of a timer that a listener of an event has set. */
export const AT_EVENT = 'event:';

export interface Timer {
  site: string;
  frames: Caller[];
  /** The package that has set it, unless the program has. */
  scheduler: string | undefined;
  isPromise: boolean;
  /** Whether it is going to come due. */
  isSet: () => boolean;
}

/** Is called each time that its timer comes due, and decides whether and when that fires. */
export type Gate = (fire: () => void) => void;

type Timeout = NodeJS.Timeout & { _destroyed: boolean; _onTimeout: unknown };

/** `expected` has sites at which the start has yet to set a timer, though nothing else will show that it is the start. */
export function interceptTimers(gateFor: (timer: Timer) => Gate, expected?: ReadonlySet<string>): void {
  function find(isPromise: boolean, isSet: () => boolean): Gate | undefined {
    const frames = isStart() || expected?.size ? callers() : [];
    if (frames.length === 0) return undefined;
    const packages = frames.map(({ file }) => packageOf(file) ?? '');
    const isScheduler = (name: string): boolean => SCHEDULERS.has(name) || name === LOCKER;
    // One may be built on another, and the program knows the outer one.
    const scheduler = isScheduler(packages[0]) ? packages.findLast(isScheduler) : undefined;
    if (!scheduler && !isOfProgram(frames[0])) return undefined;
    const site = (frames.some(({ file }) => file === 'node:events') ? AT_EVENT : '') + siteOf(frames);
    return isStart() || expected?.has(site) ? gateFor({ site, frames, scheduler, isPromise, isSet }) : undefined;
  }

  function withCallback(call: Callable, args: unknown[]): unknown {
    const [callback] = args;
    let gate = typeof callback === 'function' ? find(false, () => !timeout._destroyed) : undefined;
    const onDue = (...given: unknown[]): void => {
      // It may have been cleared while it was kept waiting.
      const fire = (): void =>
        void (timeout._onTimeout !== null && Reflect.apply(callback as Callable, timeout, given));
      if (gate) gate(fire);
      else fire();
    };
    const timeout = (gate ? call(onDue, ...args.slice(1)) : call(...args)) as Timeout;
    if (!gate) return timeout;
    const { refresh } = timeout;
    // A request that sets it again makes it its own.
    const value = (): Timeout => ((gate = isStart() ? gate : undefined), refresh.call(timeout) as Timeout);
    return Object.defineProperty(timeout, 'refresh', { value, writable: true, configurable: true });
  }

  function withPromise(call: Callable, args: unknown[]): unknown {
    let isSet = true;
    const gate = find(true, () => isSet);
    const due = call(...args) as Promise<unknown>;
    if (!gate) return due;
    return due.finally(() => (isSet = false)).then((value) => new Promise((resolve) => gate(() => resolve(value))));
  }

  function withIterator(call: Callable, args: unknown[]): unknown {
    let isSet = true;
    const gate = find(true, () => isSet);
    const ticks = call(...args) as AsyncIterable<unknown>;
    if (!gate) return ticks;
    return (async function* () {
      try {
        for await (const value of ticks) yield await new Promise((resolve) => gate(() => resolve(value)));
      } finally {
        isSet = false;
      }
    })();
  }

  for (const name of ['setTimeout', 'setInterval'] as const) {
    const isNodes = globalThis[name] === timers[name];
    intercept(timers, name, withCallback);
    if (isNodes) Object.assign(globalThis, { [name]: timers[name] });
    else intercept(globalThis, name, withCallback);
  }
  intercept(promises, 'setTimeout', withPromise);
  intercept(promises.scheduler, 'wait', withPromise);
  intercept(promises, 'setInterval', withIterator);
}
