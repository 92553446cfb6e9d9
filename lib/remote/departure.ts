// How a node stops without a job getting lost on its way there.
//
// A broker says "no responders" only for what it knows. In a cluster it hears late of a subscription's end, and what it
// has passed on meanwhile is dropped without a word. So before a node ends one, its fronts agree to stop using it. An
// answer travels the same way as their offers, and so comes after the last.
import { LRUCache } from 'lru-cache';
import { MAX_JOB_ID, notice, Says } from './message.js';
import type { Post } from './post.js';
import { SILENCE_MS } from './sent-jobs.js';

export class Departure {
  /** Those that have gone since cost nothing: the broker answers for them. */
  private readonly fronts = new LRUCache<string, true>({ max: 4096 });
  /** Fronts, by the id of the message that they have yet to answer. */
  private readonly awaited = new Map<number, string>();
  private needed = false;
  private lastId = MAX_JOB_ID;
  private current: { step: number; done(): void } | undefined;

  constructor(private readonly post: Post) {}

  onOffer(front: string): void {
    if (this.fronts.get(front)) return;
    this.fronts.set(front, true);
    if (this.current) this.tell(front, this.current.step);
  }

  /** From the front, or from a broker that has not found it. */
  onAnswer(id: number, needed = false): void {
    this.needed ||= needed;
    if (this.awaited.delete(id) && this.awaited.size === 0) this.current?.done();
  }

  /** No answer will come, and no offer either. */
  onBrokerLost(): void {
    this.awaited.clear();
    this.current?.done();
  }

  /** Tells the fronts of a Step, and resolves to whether all agree. One that stays silent is not asked again. */
  async announce(step: number): Promise<boolean> {
    if (this.fronts.size === 0 || !this.post.broker.connected) return true;
    this.needed = false;
    let timer: NodeJS.Timeout | undefined;
    await new Promise<void>((done) => {
      this.current = { step, done };
      timer = setTimeout(done, SILENCE_MS);
      for (const front of this.fronts.keys()) this.tell(front, step);
    });
    clearTimeout(timer);
    this.current = undefined;
    for (const front of this.awaited.values()) this.fronts.delete(front);
    this.awaited.clear();
    return !this.needed;
  }

  private tell(front: string, step: number): void {
    this.awaited.set(++this.lastId, front);
    this.post.send(front, notice(Says.Leaving, this.lastId, step));
  }
}
