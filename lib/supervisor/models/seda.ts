import { amped } from './amped.js';
import type { Planner } from './plan.js';

/** Staged event-driven: `amped`, and a queue and a pool for each of the app's stages. */
export const seda: Planner = (wishes, machine) => ({ ...amped(wishes, machine), stagePools: true });
