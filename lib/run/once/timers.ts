// Finds the timers that the program or a scheduler sets outside any request, in all the ways that Node has.
import timers from 'node:timers';
import promises from 'node:timers/promises';
import { type Callable, type Caller, callers, intercept, isOfProgram, packageOf, siteOf } from './calls.js';
import { isStart } from './cause.js';

/** The last is no scheduler, but its timer would take the first copy's renewal of a lock for a theft. */
const SCHEDULERS = new Set([
  ...['node-cron', 'cron', 'croner', 'node-schedule', 'long-timeout', '@nestjs/schedule', 'toad-scheduler'],
  ...['bree', '@breejs/later', 'safe-timers', 'set-interval-async', 'proper-lockfile'],
]);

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

export function interceptTimers(gateFor: (timer: Timer) => Gate): void {
  function find(isPromise: boolean, isSet: () => boolean): Gate | undefined {
    const frames = isStart() ? callers() : [];
    if (frames.length === 0) return undefined;
    const name = packageOf(frames[0].file);
    const scheduler = name && SCHEDULERS.has(name) ? name : undefined;
    if (!scheduler && !isOfProgram(frames[0])) return undefined;
    return gateFor({ site: siteOf(frames), frames, scheduler, isPromise, isSet });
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
