import type { Planner } from './plan.js';

/** Single-process event-driven: one thread accepts, does the IO and runs the handlers. */
export const sped: Planner = ({ isolation = 'process' }) => ({
  accept: 'listeners',
  io: 'worker',
  isolation,
  workers: 1,
  lockStep: false,
  stagePools: false,
});
