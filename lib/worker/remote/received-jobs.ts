// The jobs that a relay has been sent. Each becomes a call in this loop, so it meets the stage's queue, controllers
// and counters like any other.
import { Cancel, Fault, Flag, Kind } from '../../bridge/layout.js';
import type { Address } from '../../bridge/sender.js';
import type { Link } from '../../runtime/link.js';
import { type Parcel, sendParcel } from '../../stages/wire.js';
import { isOffer, type Message, notice, packIds, type Received, Says, unpackIds } from './message.js';
import type { Post } from './post.js';
import { BEAT_MS, SILENCE_MS } from './sent-jobs.js';

interface ReceivedJob {
  from: string;
  id: number;
  /** Of its call. 0 for one that is a piece of a reply. */
  token: number;
  /** When it is given back, unless it has started. 0 once it is known to have, or if it never is. */
  dueAt: number;
  silentMs: number;
  /** Its end, if that came while there was no broker. */
  unsent: Message | undefined;
}

const keyOf = (from: string, id: number): string => from + id;
const starved = (flags: number): number => Number((flags & Flag.Starved) !== 0);

export class ReceivedJobs {
  private readonly byKey = new Map<string, ReceivedJob>();
  private readonly byToken = new Map<number, ReceivedJob>();
  /** Those that may have to be given back. */
  private readonly onTrial = new Set<ReceivedJob>();
  private timer: NodeJS.Timeout | undefined;
  private timerAt = Infinity;

  constructor(
    private readonly link: Link,
    private readonly post: Post,
  ) {}

  get idle(): boolean {
    return this.byKey.size + this.byToken.size === 0;
  }

  /** Calls the stage with the loop's number `index`, on behalf of the job at `serves`. */
  call(message: Received, index: number, packedHead: string, serves: Address): void {
    const { kind, number, type, data, hops } = message;
    const job = this.add(message, this.link.newToken());
    this.byToken.set(job.token, job);
    sendParcel(this.link.out, Kind.Call | Flag.Cancellable, serves, index, job.token, { type, data, packedHead, hops });
    if (!isOffer(kind)) return;
    job.dueAt = performance.now() + number;
    this.onTrial.add(job);
    this.wakeAt(job.dueAt);
  }

  /** For a job that the relay does itself. Returns the function that ends it. */
  hold(message: Received): () => void {
    const job = this.add(message, 0);
    return () => this.answer(job, notice(Says.Result, job.id));
  }

  /** A call has ended. `flags` are those of its record. */
  onResult(token: number, fault: number, flags: number, { type, data, packedHead, hops }: Parcel): void {
    const job = this.byToken.get(token) as ReceivedJob;
    this.byToken.delete(token);
    this.onTrial.delete(job);
    const { id } = job;
    const started = (flags & Flag.Started) !== 0;
    if (fault === Fault.None) {
      return this.answer(job, {
        kind: Says.Result,
        id,
        number: starved(flags),
        hops,
        type,
        note: packedHead,
        head: '',
        data,
      });
    }
    this.answer(
      job,
      fault === Fault.Overloaded && !started ? notice(Says.Refused, id) : notice(Says.Failed, id, fault),
    );
  }

  /** The loop could not take a call back. */
  onKept(token: number, flags: number): void {
    const job = this.byToken.get(token);
    if (!job) return;
    job.dueAt = 0;
    this.post.send(job.from, notice(Says.Taken, job.id, starved(flags)));
  }

  onCancel({ from, id, number: certain }: Received): void {
    const job = this.byKey.get(keyOf(from, id));
    if (job?.token) this.link.out.cancel(job.token, certain ? Cancel.Abort : Cancel.Signal);
    else if (job && certain) this.answer(job, notice(Says.Failed, id, Fault.ClientGone));
  }

  onWanted({ from, data }: Received): void {
    for (const id of unpackIds(data)) {
      const job = this.byKey.get(keyOf(from, id));
      if (job) job.silentMs = 0;
      if (job?.unsent) this.answer(job, job.unsent);
    }
  }

  /** Tells each sender which of its jobs are here, and aborts those that nobody has wanted for a while. */
  beat(): void {
    const held = new Map<string, number[]>();
    for (const [key, job] of this.byKey) {
      if (job.dueAt > 0 && !job.unsent) continue;
      if ((job.silentMs += BEAT_MS) > SILENCE_MS) {
        this.byKey.delete(key);
        if (this.byToken.has(job.token)) this.link.out.cancel(job.token, Cancel.Abort);
      } else {
        if (!held.has(job.from)) held.set(job.from, []);
        held.get(job.from)?.push(job.id);
      }
    }
    for (const [to, ids] of held) this.post.send(to, notice(Says.Holding, 0, 0, packIds(ids)));
  }

  private add({ from, id }: Received, token: number): ReceivedJob {
    const job = { from, id, token, dueAt: 0, silentMs: 0, unsent: undefined };
    this.byKey.set(keyOf(from, id), job);
    return job;
  }

  private answer(job: ReceivedJob, message: Message): void {
    if (!this.post.broker.connected) return void (job.unsent = message);
    this.byKey.delete(keyOf(job.from, job.id));
    this.post.send(job.from, message);
  }

  private wakeAt(dueAt: number): void {
    if (dueAt >= this.timerAt) return;
    clearTimeout(this.timer);
    this.timerAt = dueAt;
    this.timer = setTimeout(() => this.giveBack(), Math.min(BEAT_MS, dueAt - performance.now()));
  }

  private giveBack(): void {
    // Timers count in whole milliseconds.
    const now = performance.now() + 1;
    let nextAt = Infinity;
    for (const job of this.onTrial) {
      if (job.dueAt > now) {
        nextAt = Math.min(nextAt, job.dueAt);
        continue;
      }
      this.onTrial.delete(job);
      this.link.out.cancel(job.token, Cancel.Unstarted);
    }
    this.timerAt = Infinity;
    this.wakeAt(nextAt);
  }
}
