// The messages by which what libraries keep in memory is shared among the copies of a program.
import type { Program } from '../options.js';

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
export function shareFromFirst(_program: Program, _send: (workerId: number, body: unknown) => void): FirstEnd {
  return { onMessage() {}, onStart() {}, onGone() {} };
}

/** The same in any other copy. Returns what hears the first copy. */
export function shareWithFirst(
  _program: Program,
  _workerId: number,
  _send: (body: unknown) => void,
): (body: unknown) => void {
  return () => {};
}
