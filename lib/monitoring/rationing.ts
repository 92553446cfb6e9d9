// Following requests slows every promise, so where that would be felt it is done in stretches, with rests in between.
import { AsyncResource } from 'node:async_hooks';
import { nowMs } from '../bridge/clock.js';
import { followRequests, type OnSwitch } from '../runtime/running-request.js';
import { clearInterval, setInterval } from '../timers.js';

/** The share of the thread's time that following may take. */
const BUDGET = 0.02;
/** About what the hook costs for each promise, tick or timer, with a share of what each request costs. */
const RESOURCE_MS = 0.001;
/** A longer profile follows no more in all, which bounds its memory. */
const FULL_BUDGET_MS = 60_000;
/** The budget of this time may be spent at once. A stretch has to be longer than the requests in it. */
const LONGEST_SAVING_MS = 3000;

/** Node numbers every resource, and while a hook is on, every promise. */
const resourcesSoFar = (): number => new AsyncResource('pentaloop').asyncId();

export type Stretch = 'begins' | 'lasts' | 'rests';

/** Until the function that it returns is called. `onCheck` is called at once, and then every `checkMs`. */
export function followInStretches(
  onSwitch: OnSwitch,
  onCheck: (stretch: Stretch) => void,
  checkMs: number,
  durationMs = FULL_BUDGET_MS,
): () => void {
  const share = BUDGET * Math.min(1, FULL_BUDGET_MS / durationMs);
  const fullMs = BUDGET * Math.min(LONGEST_SAVING_MS, durationMs / 2);
  let [creditMs, checkedAt, resources] = [fullMs, nowMs(), 0];
  let stop: (() => void) | undefined;
  const check = (): void => {
    const [before, resourcesBefore, wasFollowing] = [checkedAt, resources, stop !== undefined];
    [checkedAt, resources] = [nowMs(), resourcesSoFar()];
    creditMs = Math.min(fullMs, creditMs + (checkedAt - before) * share);
    if (wasFollowing) creditMs -= (resources - resourcesBefore) * RESOURCE_MS;
    if (creditMs < 0) stop = void stop?.();
    else if (creditMs === fullMs) stop ??= followRequests(onSwitch);
    onCheck(!stop ? 'rests' : wasFollowing ? 'lasts' : 'begins');
  };
  const timer = setInterval(check, checkMs).unref();
  check();
  return () => {
    clearInterval(timer);
    stop?.();
  };
}
