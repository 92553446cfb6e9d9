import { amped } from './amped.js';
import type { Planner } from './plan.js';
import { symped } from './symped.js';

/** A model for each route: `symped` for the cheap ones, and for the heavy ones a pool as large as that of `amped`. */
export const auto: Planner = (wishes, machine) => ({
  ...symped(wishes, machine),
  pool: { workers: amped(wishes, machine).workers, learns: true },
});
