// Decides which job is offered to which node, and when.
//
// A new job goes to a node at random. So a node keeps only what it can start within a few ms, and what it gives
// back waits here, in one queue for all nodes. A node that ends or starts a job is offered the next, which gives each
// node work at its own pace. Meanwhile single jobs keep trying nodes at random, to find room elsewhere.
import type { StageSettings } from '../../runtime/messages.js';
import { type Received, Says, Step } from './message.js';
import type { Nodes } from './nodes.js';
import type { SentJob } from './sent-job.js';

const PATIENCE_MS = 5;
/** A large job costs more to send again, so it waits longer before it is given back. */
const BYTES_PER_MS = 10_000;
/** So does one that has waited long. Else a node whose threads wait for a CPU would give back everything. */
const SHARE_OF_WAIT = 1 / 8;
/** Well within the silence after which a job fails. */
const MOST_PATIENCE_MS = 1000;
/** How long a job waits for a first node to answer, once the broker has the roll call. */
const ANSWER_MS = 500;

interface OfferEvents {
  send(job: SentJob, to: string): void;
  /** Resolves once the broker has it. */
  callRoll(job: SentJob): Promise<void>;
  refuse(job: SentJob): void;
  onNoNode(job: SentJob): void;
  onDepth(depth: number): void;
}

export class Offers {
  /** Oldest first. */
  private readonly backlog: SentJob[] = [];
  /** Those, and the ones from there that are on offer. The stage's `queue` bounds them. */
  private readonly waiting = new Set<SentJob>();
  /** Jobs that have found no node, and how long each still waits for one. */
  private readonly seeking = new Map<SentJob, number>();
  private timer: NodeJS.Timeout | undefined;

  constructor(
    private readonly settings: StageSettings,
    readonly nodes: Nodes,
    private readonly events: OfferEvents,
  ) {}

  /** Whether another node would have work at once. */
  get wantsNodes(): boolean {
    return this.waiting.size + this.seeking.size > 0;
  }

  add(job: SentJob): void {
    if (this.backlog.length > 0 && this.nodes.anyStays) this.queue(job);
    else this.offer(job);
  }

  onPresent(answer: Received): void {
    this.nodes.onPresent(answer);
    if (!this.nodes.anyStays) return;
    const found = [...this.seeking.keys()];
    this.seeking.clear();
    for (const job of found) {
      if (job.waited) this.queue(job);
      else this.add(job);
    }
  }

  /**
   * A node has started or ended `job`. An end makes room for one more. If nothing waits at that node, it gets another,
   * so what it has doubles with each round until it is busy. A job that was only trying a node is not replaced.
   */
  onRoom(job: SentJob, { kind, from, leaving, number }: Received): void {
    const starved = number === 1 && kind !== Says.Failed;
    const to = leaving ? undefined : from;
    if (kind !== Says.Taken && kind !== Says.Holding && !(job.trying && job.waited)) this.offerNext(to);
    if (starved) this.offerNext(to);
  }

  /** Returns true if the node would close while jobs wait for it. */
  onLeaving(node: string, step: number): boolean {
    const needed = step === Step.Closes && this.nodes.has(node) && !this.nodes.anyStays && this.waiting.size > 0;
    if (step === Step.Drains || needed) this.nodes.onLeaving(node);
    else this.nodes.remove(node);
    return needed;
  }

  /** The broker has not found the node that `job` was sent to. */
  onNodeGone(job: SentJob, node: string): void {
    this.nodes.remove(node);
    this.offer(job);
  }

  /** Whether `job` waits for the answer to its roll call. */
  seeks(job: SentJob): boolean {
    return this.seeking.has(job);
  }

  onTick(stepMs: number): void {
    this.nodes.onTick(stepMs);
    for (const [job, leftMs] of this.seeking) {
      if (leftMs > 0) this.seeking.set(job, leftMs - stepMs);
      else this.events.onNoNode(job);
    }
  }

  /** What waits is refused. A node may leave meanwhile, and could not say so. */
  onBrokerLost(): void {
    this.nodes.clear();
    for (const job of [...this.backlog.splice(0), ...this.seeking.keys()]) this.events.refuse(job);
  }

  /** The job has started, or ended. */
  remove(job: SentJob): void {
    this.seeking.delete(job);
    if (!this.waiting.delete(job)) return;
    this.events.onDepth(this.waiting.size);
    const index = this.placeOf(job);
    if (this.backlog[index] === job) this.backlog.splice(index, 1);
  }

  queue(job: SentJob): void {
    const { backlog, waiting } = this;
    if (!job.waited && waiting.size >= this.settings.queue) return this.events.refuse(job);
    this.events.onDepth(waiting.add(job).size);
    job.sentTo = undefined;
    job.waited = true;
    backlog.splice(this.placeOf(job), 0, job);
    if (!this.timer) this.tryAnyNode();
  }

  private tryAnyNode(): void {
    const job = this.offerNext();
    this.timer = job && setTimeout(() => this.tryAnyNode(), job.message.number);
  }

  private offerNext(to?: string): SentJob | undefined {
    const { backlog } = this;
    if (backlog.length === 0) return undefined;
    const { targetP90Ms } = this.settings;
    const staleBefore = targetP90Ms === 0 ? 0 : performance.now() - targetP90Ms;
    let job = backlog.shift();
    for (; job && job.createdAt < staleBefore; job = backlog.shift()) this.events.refuse(job);
    if (job) this.offer(job, to);
    return job;
  }

  /** Without `to`, the job tries any node. */
  private offer(job: SentJob, to?: string): void {
    const node = to ?? this.nodes.pick(job.waited);
    if (node === undefined) {
      // If no node is left for one that has waited, none is for those behind it.
      for (const each of [job, ...(job.waited ? this.backlog.splice(0) : [])]) this.seek(each);
      return;
    }
    const waitedMs = job.waited ? performance.now() - job.createdAt : 0;
    const patienceMs = PATIENCE_MS + job.sizeBytes / BYTES_PER_MS + waitedMs * SHARE_OF_WAIT;
    job.message.number = Math.floor(Math.min(MOST_PATIENCE_MS, patienceMs));
    job.trying = to === undefined;
    this.events.send(job, node);
  }

  private seek(job: SentJob): void {
    job.sentTo = undefined;
    this.seeking.set(job, Infinity);
    void this.events.callRoll(job).then(() => this.seeks(job) && this.seeking.set(job, ANSWER_MS));
  }

  private placeOf({ serial }: SentJob): number {
    let [low, high] = [0, this.backlog.length];
    while (low < high) {
      const middle = (low + high) >> 1;
      if (this.backlog[middle].serial < serial) low = middle + 1;
      else high = middle;
    }
    return low;
  }
}
