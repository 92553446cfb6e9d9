// The ways in which a server's connections reach the copies that share its traffic.
import { threads } from '../bridge/engine.js';
import type { CounterBlocks } from '../supervisor/counter-blocks.js';
import type { ServerTerms } from './copy-messages.js';
import { type Acceptor, intakeOf, type Listening, openPort } from './servers.js';
import type { Watch } from './watch.js';

/** The first copy's own port is part of it. */
export interface Spreader extends Acceptor {
  sourceFor(workerId: number): ServerTerms['source'];
  /** That copy has begun to take connections, or has stopped. */
  setServing(workerId: number, on: boolean, died?: boolean): void;
  /** After `stopListening()`, once the other copies have no connections left. */
  onDrained?(): void;
}

const nothing = (): void => {};

/** The first copy accepts them all. */
export function keepAll(listening: Listening, watch: Watch): Spreader {
  const port = openPort(listening, { listener: listening.fd }, watch);
  return {
    hold: (on) => port.hold(on),
    present: (credentials) => port.present(credentials),
    stopListening: () => port.stopListening(),
    sourceFor: () => undefined,
    setServing: nothing,
  };
}

/** The acceptor of `symped` gives each to the copy that has the fewest, and from then on has no part in it. */
export function handOut(listening: Listening, watch: Watch, blocks: CounterBlocks): Spreader {
  let acceptor: ReturnType<typeof threads.startAcceptor> | undefined;
  acceptor = threads.startAcceptor([listening.fd], blocks.fd, false, 0, nothing, []);
  acceptor.unref();
  const inboxes = new Map<number, { inbox: number; block: number }>();
  const serving = new Set<number>();
  // An acceptor that has no active copy accepts nothing, and under a supervisor it may have to wait for its turn.
  let accepts = !watch.spec.program.supervised;
  const spreader: Spreader = {
    sourceFor(workerId) {
      if (!acceptor) return undefined;
      const block = blocks.lendApart();
      return inboxes.set(workerId, { block, inbox: acceptor.add(block, workerId) }).get(workerId);
    },
    setServing(workerId, on) {
      const known = inboxes.get(workerId);
      if (!known || !acceptor) return;
      serving[on ? 'add' : 'delete'](known.block);
      if (on) return acceptor.setActive(known.block, accepts);
      // What it has not read goes to the others.
      acceptor.remove(known.block);
      inboxes.delete(workerId);
      blocks.takeBackApart(known.block);
    },
    hold: (on) => port.hold(on),
    present: (credentials) => port.present(credentials),
    stopListening() {
      port.stopListening();
      acceptor = void acceptor?.close();
    },
    onDrained() {
      for (const { block } of inboxes.values()) blocks.takeBackApart(block);
    },
  };
  const port = openPort(listening, spreader.sourceFor(0) as { inbox: number; block: number }, watch);
  spreader.setServing(0, true);
  intakeOf(listening.server).accept = (on) => {
    // The copies go on reading their inboxes.
    if (!on) return void (accepts && acceptor?.stopListening());
    accepts = true;
    for (const block of serving) acceptor?.setActive(block, true);
  };
  return spreader;
}
