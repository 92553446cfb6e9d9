// The watcher's side of `pentaloop profile`. It sees each sampling to its end, whatever becomes of the command.
import { clearTimeout, setTimeout } from '../../timers.js';
import type { Call } from '../control.js';
import { askProbe } from '../evaluate.js';
import { type HandlerThread, handlerThreads, onThread, threadHasEnded } from '../reach.js';
import type { SamplingOrder, SamplingPiece, SamplingStep, StepResult } from './recording.js';

export interface SampleArgs {
  threadId: number;
  order: SamplingOrder;
}

interface Sampling {
  id: string;
  signal: AbortSignal;
  finish(): void;
  ended: Promise<unknown>;
}

/** A thread that has not got to a task by then is interrupted for it. */
const STUCK_MS = 300;
/** A command that is suspended neither finishes nor leaves. */
const GRACE_MS = 30_000;

/** By thread. V8 has one sampler of the heap, and a second of the CPU would cost the server twice as much. */
const samplings = new Map<number, Sampling>();

function take(thread: HandlerThread, args: SamplingStep): Promise<StepResult> {
  return new Promise((resolve, reject) => {
    const send = (result: unknown): void => void (result && resolve(result));
    let interrupted: Promise<unknown> | undefined;
    const askAgainUnless = (result: unknown): void => (result ? send(result) : void timer.refresh());
    const timer = setTimeout(
      () => (interrupted = askProbe(thread.info, 'sampling', args).then(askAgainUnless)),
      STUCK_MS,
    );
    onThread(thread, 'profile', { args, send, signal: new AbortController().signal })
      .finally(() => clearTimeout(timer))
      .then(() => interrupted)
      .then(() => resolve({}), reject);
    timer.unref();
  });
}

export async function sample({ args, send, signal }: Call): Promise<void> {
  const { threadId, order } = args as SampleArgs;
  const tell: (piece: SamplingPiece) => void = send;
  const other = samplings.get(threadId);
  if (other?.signal.aborted) await other.ended;
  if (samplings.has(threadId)) return tell({ taken: true });
  const thread = handlerThreads().find(({ info }) => info.threadId === threadId);
  if (!thread) throw threadHasEnded();

  let finish = (): void => {};
  const finished = new Promise<void>((resolve) => (finish = resolve));
  const timer = setTimeout(finish, order.durationMs + GRACE_MS).unref();
  signal.addEventListener('abort', finish);
  const run = async (): Promise<void> => {
    if (signal.aborted) return;
    tell(await take(thread, { step: 'begin', order }));
    await finished;
    tell(await take(thread, { step: signal.aborted ? 'discard' : 'record', order }));
  };
  const done = run().finally(() => {
    clearTimeout(timer);
    samplings.delete(threadId);
  });
  samplings.set(threadId, { id: order.id, signal, finish, ended: done.catch(() => {}) });
  return done;
}

/** Has each thread of this process that samples for the command send its recording. */
export function finishSampling({ args: id }: Call): void {
  for (const sampling of samplings.values()) if (sampling.id === id) sampling.finish();
}
