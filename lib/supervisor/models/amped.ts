import type { Planner } from './plan.js';

/**
 * Asymmetric multi-process event-driven: a native thread accepts and does the IO, and a pool runs the handlers.
 * It takes two workers for one to get past the other.
 */
export const amped: Planner = ({ workers, isolation = 'process' }, machine) => ({
  accept: 'listeners',
  io: 'thread',
  isolation,
  workers: workers ?? Math.max(2, machine.cpus),
  lockStep: false,
  stagePools: false,
});
