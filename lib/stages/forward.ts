// The public side of stages. An app may have its own copy of this package, so both functions go by symbols that
// every copy shares.
import { codedError } from '../errors.js';
import type { Forward } from '../types/app.js';

const FORWARD = Symbol.for('pentaloop.forward');
const CALLER = Symbol.for('pentaloop.caller');

type Caller = (stage: string, payload: unknown) => Promise<unknown>;
const shared = globalThis as { [CALLER]?: Caller };

/** Return this to hand the request to a stage, whose result is the reply. */
export function forward(stage: string, payload?: unknown): Forward {
  return Object.defineProperty({ stage, payload }, FORWARD, { value: true });
}

export function isForward(value: unknown): value is Forward {
  return typeof value === 'object' && value !== null && FORWARD in value;
}

export function unknownStage(stage: string, known: string[]): Error {
  const hint = known.length === 0 ? 'no app with stages runs on this thread' : `the app has: ${known.join(', ')}`;
  return codedError('ERR_UNKNOWN_STAGE', `There is no stage "${stage}" (${hint})`);
}

/** Runs a stage, and resolves with its result. The payload is copied at once. */
export function call<Result = unknown>(stage: string, payload?: unknown): Promise<Result> {
  return (shared[CALLER]?.(stage, payload) ?? Promise.reject(unknownStage(stage, []))) as Promise<Result>;
}

export function setCaller(caller: Caller): void {
  shared[CALLER] = caller;
}
