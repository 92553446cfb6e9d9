import type { Planner } from './plan.js';

/** Multi-process: the master accepts, and a process serves each connection. Most of them wait, so there are many. */
export const mp: Planner = ({ workers }, machine) => ({
  accept: 'acceptor',
  io: 'worker',
  isolation: 'process',
  workers: workers ?? Math.max(16, 8 * machine.cpus),
  lockStep: true,
  stagePools: false,
});
