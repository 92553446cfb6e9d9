// Two schedulers run a job at once, with no timer that could be held, if it comes due just as they start it.
import { loaders } from '../../loaders.js';
import { intercept } from './calls.js';
import { isStart } from './cause.js';

interface Exports {
  prototype?: object;
  CronTime?: Exports;
}

/** Makes the scheduler set its timer instead. */
function onLoaded(path: string, exports: Exports): void {
  // Of a version that lacks the method, nothing is changed.
  const change = (owner: object | undefined, name: string, atStart: (result: never) => unknown): void => {
    if (!owner || !(name in owner)) return;
    intercept(owner, name, (call, args) => (isStart() ? atStart(call(...args) as never) : call(...args)));
  };
  if (path.endsWith('/node_modules/cron/dist/time.js'))
    change(exports.CronTime?.prototype, 'getTimeout', (ms: number) => Math.max(ms, 0));
  else if (path.endsWith('/node_modules/node-cron/src/time-matcher.js'))
    change(exports.prototype, 'match', () => false);
}

/** In any copy but the first. */
export function holdDueJobs(): void {
  intercept(loaders.prototype, '_compile', (call, args, module) => {
    const result = call(...args);
    onLoaded(args[1] as string, (module as NodeJS.Module).exports as Exports);
    return result;
  });
}
