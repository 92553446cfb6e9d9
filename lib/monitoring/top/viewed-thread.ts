// A thread with handlers as its watcher sees it for `pentaloop top`: how busy it is, and where it is stuck.
import { setTimeout as sleep } from 'node:timers/promises';
import { nowMs } from '../../bridge/clock.js';
import type { Counters } from '../../bridge/counters.js';
import { routeRegistry } from '../../bridge/route-registry.js';
import { askProbe } from '../evaluate.js';
import { locationOf, SourceMaps, type Whereabouts } from '../frames.js';
import { type HandlerThread, onThread } from '../reach.js';
import { heldMsOf } from '../readiness.js';
import type { ThreadInfo } from '../tasks.js';
import type { ThreadNews } from './task.js';

/** A thread that has not moved for this long is stuck. */
const STUCK_MS = 100;
const CHECK_MS = 5;
/** For the thread to say where it is. The first time, it may have modules to load. */
const ANSWER_MS = 300;

export interface Stuck {
  /** At least. */
  ms: number;
  route: string | undefined;
  /** `file:line:column`, source-mapped. */
  location: string | undefined;
  /** It does not answer, so the place shows only once that call returns. */
  inNativeCall: boolean;
}

export interface ThreadLook extends ThreadInfo {
  /** On the clock that all processes share. */
  atMs: number;
  idleMs: number | undefined;
  heapBytes: number | undefined;
  guesses: boolean;
  uncounted: string[];
  stuck: Stuck | undefined;
}

const pause = (ms: number): Promise<void> => sleep(ms, undefined, { ref: false });

export class ViewedThread {
  private readonly left = new AbortController();
  private readonly maps = new SourceMaps();
  private readonly begun: Promise<unknown>;
  private news: ThreadNews | undefined;
  private still = { position: '', since: 0 };
  private asking: { position: string; answer: Promise<Whereabouts | undefined> } | undefined;

  constructor(
    private readonly thread: HandlerThread,
    private readonly counters: Counters,
  ) {
    const begun = new Promise((resolve) => {
      const send = (news: unknown): void => resolve((this.news = news as ThreadNews));
      // A thread that has ended is left out of the next look.
      onThread(thread, 'top', { args: undefined, send, signal: this.left.signal }).catch(resolve);
    });
    this.begun = Promise.race([begun, pause(ANSWER_MS)]);
  }

  leave(): void {
    this.left.abort();
  }

  async look(): Promise<ThreadLook> {
    await this.begun;
    const stuck = (await this.isStuck()) ? await this.describeStuck() : undefined;
    const { info, idleMs } = this.thread;
    const { heapBytes, guesses = false, uncounted = [] } = this.news ?? {};
    return { ...info, atMs: nowMs(), idleMs: idleMs?.(), heapBytes, guesses, uncounted, stuck };
  }

  /** It changes whenever the thread gets to something new, and while that sleeps. */
  private position(): string {
    return `${this.counters.get(this.thread.info.block, 'beat')} ${this.thread.idleMs?.()}`;
  }

  private async isStuck(): Promise<boolean> {
    const position = this.position();
    if (position !== this.still.position) this.still = { position, since: nowMs() };
    // Nothing else tells a thread that sleeps from one that is stuck.
    if (!this.thread.idleMs) return heldMsOf(this.counters, this.thread.info.block) > STUCK_MS;
    while (nowMs() - this.still.since < STUCK_MS) {
      await pause(CHECK_MS);
      if (this.position() !== position) return false;
    }
    return true;
  }

  private async describeStuck(): Promise<Stuck | undefined> {
    const { thread, counters, still } = this;
    const found = await Promise.race([this.ask(still.position), pause(ANSWER_MS).then(() => 'silent' as const)]);
    if (this.position() !== still.position) return undefined;
    const seenMs = thread.idleMs ? nowMs() - still.since : 0;
    const ms = Math.max(seenMs, thread.stillMs() ?? 0, heldMsOf(counters, thread.info.block));
    const where = found === 'silent' ? undefined : found;
    const running = this.news?.route[0] ?? -1;
    return {
      ms,
      route: where?.route ?? (running > 0 ? routeRegistry.nameOf(counters.memory, running) : undefined),
      location: where && locationOf(await this.maps.apply(where.frames)),
      inNativeCall: found === 'silent',
    };
  }

  /** One question at a time, as a native call may last for hours. */
  private async ask(position: string): Promise<Whereabouts | undefined> {
    this.asking ??= {
      position,
      answer: askProbe<Whereabouts>(this.thread.info, 'where').finally(() => (this.asking = undefined)),
    };
    const { asking } = this;
    const answer = await asking.answer;
    return asking.position === position ? answer : undefined;
  }
}
