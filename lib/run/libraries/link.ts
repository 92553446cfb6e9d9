// Shares what libraries keep in memory among the copies of a program. The first copy has it, and the others ask.
import type { Program } from '../options.js';
import { watchLoads, scanLoaded } from './loads.js';
import { announce } from './notes.js';
import { peers } from './peers.js';
import { tellSecrets } from './secrets.js';
import { followStage } from './stage.js';

export interface LibraryMessage {
  type: 'library';
  body: unknown;
}

/** The first copy's end. */
export interface FirstEnd {
  onMessage(workerId: number, body: unknown): void;
  /** That copy is about to load the program. */
  onStart(workerId: number): void;
  onGone(workerId: number): void;
}

/** Before the program loads. */
export function shareFromFirst(program: Program, send: (workerId: number, body: unknown) => void): FirstEnd {
  peers.open(0, send);
  watchLoads(program);
  let hasStarted = false;
  return {
    onMessage: (workerId, body) => peers.onMessage(workerId, body),
    onStart(workerId) {
      peers.add(workerId);
      tellSecrets(workerId);
      if (hasStarted) return;
      hasStarted = true;
      scanLoaded();
      announce();
    },
    onGone: (workerId) => peers.remove(workerId),
  };
}

/** The same in any other copy. Returns what hears the first copy. */
export function shareWithFirst(
  program: Program,
  workerId: number,
  send: (body: unknown) => void,
): (body: unknown) => void {
  peers.open(workerId, (_first, body) => send(body));
  peers.add(0);
  followStage(workerId >= program.firstExtra);
  watchLoads(program);
  return (body) => peers.onMessage(0, body);
}
