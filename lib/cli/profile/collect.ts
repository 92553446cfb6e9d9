// Has every thread of a server that runs handlers sample itself, and gathers what they record.
import { randomUUID } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { askServer, failed } from '../../monitoring/control.js';
import type { SampleArgs } from '../../monitoring/sampling/commands.js';
import type { Recording, SamplingOrder, SamplingPiece } from '../../monitoring/sampling/recording.js';
import type { ThreadInfo } from '../../monitoring/tasks.js';
import { threadsOf } from '../reach.js';

export interface Collected {
  recordings: Recording[];
  /** A sentence for each thread that gave none. */
  missing: string[];
}

interface Sampled {
  thread: ThreadInfo;
  ended: Promise<unknown>;
  recording?: Recording;
  failure?: string;
}

/** How often it looks for workers that have started meanwhile. */
const LOOK_MS = 500;
/** The next thread waits no longer for the start of one. */
const START_MS = 2000;
const ANSWER_MS = 15_000;

const after = (ms: number): Promise<void> => sleep(ms, undefined, { ref: false });

function nameOf({ workerId, stage, pid }: ThreadInfo): string {
  return `Worker ${workerId}${stage === undefined ? '' : ` of stage ${stage}`} (PID ${pid})`;
}

class Collector {
  private readonly all = new Map<string, Sampled>();
  private readonly connections = new AbortController();

  constructor(private readonly order: SamplingOrder) {}

  /** One after another, since V8 holds each for a moment, and the others can serve meanwhile. */
  async start(threads: ThreadInfo[]): Promise<void> {
    for (const thread of threads) {
      const key = `${thread.pid}.${thread.threadId}`;
      if (this.all.has(key)) continue;
      const first = await new Promise<SamplingPiece | void>((resolve) => {
        const sampled = this.ask(thread, resolve);
        this.all.set(key, sampled);
        void Promise.race([sampled.ended, after(START_MS)]).then(() => resolve());
      });
      if (first?.taken) throw failed('Another pentaloop profile is sampling this server. Try again when it has ended');
    }
  }

  async finish(): Promise<Collected> {
    const all = [...this.all.values()];
    for (const pid of new Set(all.map(({ thread }) => thread.pid))) {
      // Why it fails shows in the answers of its threads.
      askServer(pid, 'finishSampling', this.order.id, this.connections.signal).catch(() => {});
    }
    await Promise.race([Promise.all(all.map(({ ended }) => ended)), after(ANSWER_MS)]);
    const why = ({ failure }: Sampled): string => failure ?? 'It is in a call that does not return, or is suspended';
    return {
      recordings: all.flatMap(({ recording }) => recording ?? []),
      missing: all.filter((each) => !each.recording).map((each) => `${nameOf(each.thread)} is left out. ${why(each)}.`),
    };
  }

  /** A thread that still samples then stops. */
  close(): void {
    this.connections.abort();
  }

  private ask(thread: ThreadInfo, onAny: (piece: SamplingPiece) => void): Sampled {
    const args: SampleArgs = { threadId: thread.threadId, order: this.order };
    const onPiece = (piece: SamplingPiece): void => {
      sampled.recording = piece.recording;
      onAny(piece);
    };
    const onError = ({ message, hasEnded }: ReturnType<typeof failed>): void => {
      sampled.failure = hasEnded ? 'It has ended meanwhile' : message;
    };
    // Node warns of more than ten listeners to one signal.
    const signal = AbortSignal.any([this.connections.signal]);
    const sampled: Sampled = { thread, ended: askServer(thread.pid, 'sample', args, signal, onPiece).catch(onError) };
    return sampled;
  }
}

/** `enough` ends it early. `onStart` is called once all threads sample. */
export async function collect(
  pid: number,
  wanted: Omit<SamplingOrder, 'id'>,
  enough: AbortSignal,
  onStart: () => void,
): Promise<Collected> {
  const threads = await threadsOf(pid);
  if (threads.length === 0) throw failed(`The server ${pid} has no worker just now. Try again once it serves`);
  const collector = new Collector({ ...wanted, id: randomUUID() });
  try {
    await collector.start(threads);
    onStart();
    const endsAt = performance.now() + wanted.durationMs;
    for (let leftMs; (leftMs = endsAt - performance.now()) > 0 && !enough.aborted;) {
      await sleep(Math.min(leftMs, LOOK_MS), undefined, { signal: enough }).catch(() => {});
      const present = await threadsOf(pid).catch(() => undefined);
      if (!present) break;
      await collector.start(present);
    }
    const collected = await collector.finish();
    if (collected.recordings.length === 0) throw failed(['Nothing was sampled.', ...collected.missing].join(' '));
    return collected;
  } finally {
    collector.close();
  }
}
