import type { Planner } from './plan.js';

/** Symmetric multi-process event-driven: `sped` once for each core. */
export const symped: Planner = ({ workers, isolation = 'process', accept = 'listeners' }, machine) => ({
  accept: machine.balancesListeners ? accept : 'acceptor',
  io: 'worker',
  isolation,
  workers: workers ?? machine.cpus,
  lockStep: false,
  stagePools: false,
});
