import { type Acceptor, threads } from '../bridge/engine.js';
import type { Plan } from './models/plan.js';
import type { CounterBlocks } from './counter-blocks.js';
import type { Listeners } from './listeners.js';
import type { Loops, WorkerEnds } from './loops.js';

/** Lock-step workers that are kept free, so that a new connection need not wait for a process to start. */
export const SPARES = 2;

/**
 * A loop in each worker. Even where they have listeners there is an acceptor: it passes idle connections on at a
 * reload, and stands in for a loop that has ended or stands still.
 */
export class OwnLoops implements Loops {
  readonly ownLoops = true;
  readonly acceptor: Acceptor;

  constructor(
    private readonly plan: Plan,
    private readonly listeners: Listeners,
    counterBlocks: CounterBlocks,
    onDemand: () => void,
  ) {
    const accepted = plan.accept === 'acceptor' ? listeners.sets[0] : [];
    // A lone loop has no other to stand in for it.
    const watched = listeners.sets.length > 1 ? listeners.sets : [];
    this.acceptor = threads.startAcceptor(accepted, counterBlocks.fd, plan.lockStep, SPARES, onDemand, watched);
  }

  open(block: number, workerId: number): WorkerEnds {
    const listeners = this.plan.accept === 'listeners' ? this.listeners.sets[workerId] : [];
    return { listeners, inbox: this.acceptor.add(block, workerId) };
  }

  // Each loop is configured, and later dismissed, by its own worker.
  configure(): void {}
  dismiss(): void {}

  attach(block: number): void {
    this.acceptor.setActive(block, true);
  }

  retire(block: number): void {
    this.acceptor.setActive(block, false);
  }

  detach(block: number): void {
    this.retire(block);
  }

  release(block: number): void {
    this.acceptor.remove(block);
  }

  stop(): void {
    this.acceptor.stopListening();
  }

  close(): void {
    this.acceptor.close();
  }
}
