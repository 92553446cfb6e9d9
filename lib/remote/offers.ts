// Decides which job is offered to which node, and when.
//
// A queue group picks a node at random. So a node keeps only what it can start within a few ms, and what it gives
// back waits here, in one queue for all nodes. A node that ends or starts a job is offered the next in person, which
// gives each node work at its own pace. Meanwhile single jobs keep trying the group, to find room elsewhere.
import { LRUCache } from 'lru-cache';
import type { StageSettings } from '../runtime/messages.js';
import { type Received, Says, Step } from './message.js';
import { ANY_NODE } from './post.js';
import type { SentJob } from './sent-job.js';

const PATIENCE_MS = 5;
/** A large job costs more to send again, so it waits longer before it is given back. */
const BYTES_PER_MS = 10_000;
/** So does one that has waited long. Else a node whose threads wait for a CPU would give back everything. */
const SHARE_OF_WAIT = 1 / 8;
/** Well within the silence after which a job fails. */
const MOST_PATIENCE_MS = 1000;
/** For a node that dies as it leaves its group. One that lives is out sooner, even if it waits for a silent front. */
const DETOUR_MS = 5000;

interface OfferEvents {
  send(job: SentJob, to: string): void;
  refuse(job: SentJob): void;
  onDepth(depth: number): void;
}

export class Offers {
  /** Oldest first. */
  private readonly backlog: SentJob[] = [];
  /** Those, and the ones from there that are on offer. The stage's `queue` bounds them. */
  private readonly waiting = new Set<SentJob>();
  private timer: NodeJS.Timeout | undefined;
  /** The group was empty at the last try. */
  private deserted = false;
  /** The node last heard from. One that stops has left the group, but still takes what has been waiting for it. */
  private lastNode: string | undefined;
  /** Nodes that are leaving the group, and until when it is avoided for them. See departure.ts. */
  private readonly detours = new Map<string, number>();
  /** Nodes that take no more offers, though they may still answer some. */
  private readonly closing = new LRUCache<string, true>({ max: 1024 });

  constructor(
    private readonly settings: StageSettings,
    private readonly events: OfferEvents,
  ) {}

  add(job: SentJob): void {
    if (this.backlog.length === 0 || this.deserted) this.offer(job, ANY_NODE);
    else this.queue(job);
  }

  /**
   * A node has started or ended `job`. An end makes room for one more. If nothing waits at that node, it gets another,
   * so what it has doubles with each round until it is busy. A job that was only trying the group is not replaced.
   */
  onRoom(job: SentJob, { kind, from, leaving, number }: Received): void {
    const tried = job.sentTo === ANY_NODE;
    const starved = number === 1 && kind !== Says.Failed;
    this.onHeard(from);
    if (tried) this.deserted = false;
    const to = leaving ? ANY_NODE : from;
    if (kind !== Says.Taken && kind !== Says.Holding && !(tried && job.waited)) this.offerNext(to);
    if (starved) this.offerNext(to);
  }

  onRefused(job: SentJob, { from }: Received): void {
    this.onHeard(from);
    if (job.sentTo === ANY_NODE) this.deserted = false;
    this.queue(job);
  }

  /** Returns true if the node would close while jobs wait for it. */
  onLeaving(node: string, step: number): boolean {
    if (step === Step.LeavesGroup) this.detours.set(node, performance.now() + DETOUR_MS);
    else this.detours.delete(node);
    if (step !== Step.Closes) return false;
    if (this.lastNode === node && this.waiting.size > 0) return true;
    if (this.lastNode === node) this.lastNode = undefined;
    this.closing.set(node, true);
    return false;
  }

  /** The broker has found nobody to give `job` to. Returns false if no node is left for it. */
  onNobody(job: SentJob): boolean {
    if (job.sentTo !== ANY_NODE) {
      if (this.lastNode === job.sentTo) this.lastNode = undefined;
      this.detours.delete(job.sentTo as string);
      this.offer(job, ANY_NODE);
      return true;
    }
    this.deserted = true;
    if (this.lastNode === undefined) this.refuseAll();
    else if (job.waited) this.offer(job, this.lastNode);
    return job.waited && this.lastNode !== undefined;
  }

  /** The job has started, or ended. */
  remove(job: SentJob): void {
    if (!this.waiting.delete(job)) return;
    this.events.onDepth(this.waiting.size);
    const index = this.placeOf(job);
    if (this.backlog[index] === job) this.backlog.splice(index, 1);
  }

  refuseAll(): void {
    for (const job of this.backlog.splice(0)) this.events.refuse(job);
  }

  private onHeard(node: string): void {
    if (!this.closing.has(node)) this.lastNode = node;
  }

  private queue(job: SentJob): void {
    const { backlog, waiting } = this;
    if (!job.waited && waiting.size >= this.settings.queue) return this.events.refuse(job);
    this.events.onDepth(waiting.add(job).size);
    job.sentTo = undefined;
    job.waited = true;
    backlog.splice(this.placeOf(job), 0, job);
    if (!this.timer) this.tryGroup();
  }

  private tryGroup(): void {
    const job = this.offerNext(ANY_NODE);
    this.timer = job && setTimeout(() => this.tryGroup(), job.message.number);
  }

  private offerNext(to: string): SentJob | undefined {
    const { backlog } = this;
    if (backlog.length === 0) return undefined;
    const { targetP90Ms } = this.settings;
    const staleBefore = targetP90Ms === 0 ? 0 : performance.now() - targetP90Ms;
    let job = backlog.shift();
    for (; job && job.createdAt < staleBefore; job = backlog.shift()) this.events.refuse(job);
    if (job) this.offer(job, to);
    return job;
  }

  private offer(job: SentJob, to: string): void {
    const waitedMs = job.waited ? performance.now() - job.createdAt : 0;
    const patienceMs = PATIENCE_MS + job.sizeBytes / BYTES_PER_MS + waitedMs * SHARE_OF_WAIT;
    job.message.number = Math.floor(Math.min(MOST_PATIENCE_MS, patienceMs));
    this.events.send(job, to === ANY_NODE && this.detours.size > 0 ? this.detour() : to);
  }

  /** Where an offer goes in place of the group. A node that leaves it still takes those that are for it in person. */
  private detour(): string {
    for (const [node, until] of this.detours) {
      if (until > performance.now()) return this.lastNode ?? node;
      this.detours.delete(node);
    }
    return ANY_NODE;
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
