// How a node stops without a job getting lost on its way there.
//
// The broker may drop, without a word, what is on its way to a client that has just gone. So before a node goes, its
// fronts agree to stop using it. An answer travels the same way as their offers, and so comes after the last.
import { LRUCache } from 'lru-cache';
import { MAX_JOB_ID, notice, Says } from './message.js';
import type { Post } from './post.js';
import { SILENCE_MS } from './sent-jobs.js';

/** A front calls the roll every second, so one that has not for this long has gone. */
const FRONT_MS = 10_000;

export class Departure {
  private readonly callers = new LRUCache<string, true>({ ttl: FRONT_MS, max: 65_536 });
  /** The callers at the first announcement. The node answers no roll call after that, so no other front knows it. */
  private fronts: Set<string> | undefined;
  /** Fronts, by the id of the message that they have yet to answer. */
  private readonly awaited = new Map<number, string>();
  private needed = false;
  private lastId = MAX_JOB_ID;
  private done: (() => void) | undefined;

  constructor(private readonly post: Post) {}

  onRollCall(front: string): void {
    this.callers.set(front, true);
  }

  /** From the front, or from a broker that has not found it. */
  onAnswer(id: number, needed = false): void {
    this.needed ||= needed;
    if (this.awaited.delete(id) && this.awaited.size === 0) this.done?.();
  }

  /** No answer will come, and no offer either. */
  onBrokerLost(): void {
    this.awaited.clear();
    this.done?.();
  }

  /** Tells the fronts of a Step, and resolves to whether all agree. One that stays silent is not asked again. */
  async announce(step: number): Promise<boolean> {
    const fronts = (this.fronts ??= new Set(this.callers.keys()));
    if (fronts.size === 0 || !this.post.broker.connected) return true;
    this.needed = false;
    let timer: NodeJS.Timeout | undefined;
    await new Promise<void>((done) => {
      this.done = done;
      timer = setTimeout(done, SILENCE_MS);
      for (const front of fronts) this.tell(front, step);
    });
    clearTimeout(timer);
    this.done = undefined;
    for (const front of this.awaited.values()) fronts.delete(front);
    this.awaited.clear();
    return !this.needed;
  }

  private tell(front: string, step: number): void {
    this.awaited.set(++this.lastId, front);
    this.post.send(front, notice(Says.Leaving, this.lastId, step));
  }
}
