// Whatever `node` would do once happens once. This is the part of any other copy: it goes by the first copy's notes.
import { syncBuiltinESMExports } from 'node:module';
import { setEntry } from '../../monitoring/frames.js';
import type { Program } from '../options.js';
import { followStart } from './cause.js';
import { holdDueJobs } from './due-jobs.js';
import { onNews } from './facts.js';
import { guardHandlers } from './handlers.js';
import { HeldTimers } from './held-timers.js';
import { replayBinds } from './ports.js';
import { replayPaths } from './replayed-paths.js';

/** PM2 has numbered its own processes from 0, and a copy must pass for none of them. A name is left as it is. */
function instanceOf(given: string | undefined, workerId: number): string {
  if (given === undefined) return String(workerId);
  return /^\d+$/.test(given) ? String((Number(given) + 1) * 1000 + workerId) : given;
}

/** Before the program loads. Returns a function to call when the copy serves. */
export function startAsCopy({ script, options }: Program, workerId: number): () => void {
  process.env.NODE_APP_INSTANCE = instanceOf(process.env.NODE_APP_INSTANCE, workerId);
  setEntry(require.resolve(script));
  const timers = new HeldTimers(options.timersEverywhere === true);
  if (!options.timersEverywhere) holdDueJobs();
  onNews((news) => news.timers && timers.onSites(news.timers.keys()));
  // What a timer writes under `timersEverywhere` is meant to be written.
  replayPaths(() => !timers.hasRunBackground);
  replayBinds();
  guardHandlers();
  syncBuiltinESMExports();
  followStart();
  return () => timers.onServing();
}
