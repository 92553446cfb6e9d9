// The jobs that a relay has sent. One is sent again only after word that it has not started: from the node, or from
// a broker that found no node. Any doubt fails it, so none runs twice.
import { Fault } from '../../bridge/layout.js';
import type { Address } from '../../bridge/sender.js';
import { codedError } from '../../errors.js';
import type { Compressor } from '../../http/compressor.js';
import { faultError } from '../../runtime/faults.js';
import type { Link } from '../../runtime/link.js';
import type { StageSettings } from '../../runtime/messages.js';
import { MAX_JOB_ID, type Message, notice, packIds, type Received, Says, unpackIds } from './message.js';
import { Nodes } from './nodes.js';
import { Offers } from './offers.js';
import type { Post } from './post.js';
import { SentJob } from './sent-job.js';
import { warn } from './warn.js';

/** Three heartbeats may be missed. */
export const BEAT_MS = 1000;
export const SILENCE_MS = 4000;
/** A roll call has this id, plus that of the job which it is for, if any. */
const ROLL_CALL = MAX_JOB_ID + 1;

export interface SentJobsSettings {
  /** The stage that errors name. */
  stage: string;
  /** The id that a node's app must have. */
  app: string;
  /** Only a front makes offers. */
  offers: StageSettings | undefined;
  timeoutMs: number;
  memoryBytes: number;
  /** The loop's numbers for its stages, by word. */
  stages: Map<string, number>;
  compressor: Compressor | undefined;
  onDepth(depth: number): void;
}

export class SentJobs {
  private readonly jobs = new Map<number, SentJob>();
  private readonly offers: Offers | undefined;
  private lastId = 0;
  private heldBytes = 0;

  constructor(
    private readonly link: Link,
    private readonly post: Post,
    private readonly settings: SentJobsSettings,
  ) {
    this.offers =
      settings.offers &&
      new Offers(settings.offers, new Nodes(settings.app), {
        send: (job, to) => this.send(job, to),
        callRoll: (job) => (this.callRoll(job.message.id), post.broker.flush()),
        onNoNode: (job) => this.onNoNode(job),
        refuse: (job) => this.end(job).refuse(),
        onDepth: (depth) => settings.onDepth(depth),
      });
  }

  get idle(): boolean {
    return this.jobs.size === 0;
  }

  find(id: number): SentJob | undefined {
    return this.jobs.get(id);
  }

  /** Takes a job from the loop, and gives `message` its id. Only a node says where it goes. */
  add(address: Address, message: Message, to = ''): void {
    message.id = this.lastId = (this.lastId % MAX_JOB_ID) + 1;
    const job = new SentJob(this.link, address, message, this.settings.compressor, this);
    if (!this.post.broker.connected || this.heldBytes > this.settings.memoryBytes) return job.refuse();
    this.jobs.set(message.id, job);
    this.heldBytes += job.sizeBytes;
    if (this.offers) this.offers.add(job);
    else this.send(job, to);
  }

  callRoll(jobId = 0): void {
    if (this.offers) this.post.callRoll(this.settings.stage, this.settings.app, ROLL_CALL + jobId);
  }

  onPresent(answer: Received): void {
    this.offers?.onPresent(answer);
  }

  onAbort(job: SentJob): void {
    if (this.jobs.get(job.message.id) !== job) return;
    if (job.taken || !this.offers) this.cancel(job);
    else if (job.sentTo === undefined && job.aborted === 'gone') this.failWith(job, Fault.ClientGone);
  }

  /** Taken, Refused, Result or Failed. */
  onAnswer(answer: Received): void {
    const job = this.jobs.get(answer.id);
    this.offers?.nodes.onHeard(answer.from);
    if (!job && answer.kind === Says.Taken) this.post.send(answer.from, notice(Says.Cancel, answer.id, 1));
    if (job?.sentTo !== answer.from) return;
    if (answer.kind === Says.Taken) return this.noteTaken(job, answer);
    if (answer.kind === Says.Refused) return this.onRefused(job, answer);
    this.end(job);
    // First, so that the node does not idle while the result is copied.
    this.offers?.onRoom(job, answer);
    if (answer.kind === Says.Failed) return this.conclude(job, answer.number);
    try {
      job.finish(answer, this.settings.stages);
    } catch (error) {
      job.fail(error as Error);
    }
  }

  /** A heartbeat. It is answered with those of its jobs that this side still waits for. */
  onHolding(beat: Received): void {
    this.offers?.nodes.onHeard(beat.from);
    const wanted = unpackIds(beat.data).filter((id) => {
      const job = this.jobs.get(id);
      if (job) this.noteTaken(job, beat);
      // The first Cancel may have been lost with a broker.
      if (job?.taken && job.aborted === 'gone') this.cancel(job);
      return job;
    });
    this.post.send(beat.from, notice(Says.Wanted, 0, 0, packIds(wanted)));
  }

  onLeaving({ from, id, number: step }: Received): void {
    const needed = this.offers?.onLeaving(from, step) ?? false;
    this.post.send(from, notice(Says.Heeded, id, Number(needed)));
  }

  onProgress(id: number): void {
    const job = this.jobs.get(id);
    if (job) job.silentMs = 0;
  }

  onNobody(id: number): void {
    const seeker = this.seeker(id);
    if (seeker) return this.onNoNode(seeker);
    const job = this.jobs.get(id);
    if (job?.sentTo === undefined || job.taken) return;
    this.post.transfers.forgetJob(job.sentTo, job.message.kind, id);
    if (this.offers) this.offers.onNodeGone(job, job.sentTo);
    else this.end(job).refuse();
  }

  onFailure(id: number, error: Error): void {
    const job = this.jobs.get(id) ?? this.seeker(id);
    if (job) this.fail(job, error);
  }

  /** What waits here is refused, and what has left may yet be answered. */
  onBrokerLost(): void {
    this.offers?.onBrokerLost();
  }

  /** Silence is counted in these steps and not by the clock, so a pause of this process blames no node. */
  onTick(stepMs: number): void {
    this.offers?.onTick(stepMs);
    if (this.offers?.wantsNodes) this.callRoll();
    const { stage, timeoutMs } = this.settings;
    const lateBefore = timeoutMs === 0 ? 0 : performance.now() - timeoutMs;
    for (const job of this.jobs.values()) {
      if (job.sentTo !== undefined && (job.silentMs += stepMs) > SILENCE_MS) {
        const who = this.offers ? `The node that had a job of stage "${stage}"` : 'The front';
        this.fail(job, codedError('ERR_WORKER_DIED', `${who} has died, or cannot be reached`));
      } else if (job.createdAt < lateBefore && !job.replying) {
        const message = `Stage "${stage}" took longer than broker.timeoutMs (${timeoutMs})`;
        this.fail(job, codedError('ERR_STAGE_TIMEOUT', message, { status: 504 }));
      }
    }
  }

  /** Ends a job that may still be running. */
  fail(job: SentJob, error: Error): void {
    if (job.taken) this.post.send(job.sentTo as string, notice(Says.Cancel, job.message.id, 1));
    this.end(job).fail(error);
  }

  /** The job that still waits for the roll call with this id. */
  private seeker(id: number): SentJob | undefined {
    const job = this.jobs.get(id - ROLL_CALL);
    return job && this.offers?.seeks(job) ? job : undefined;
  }

  private onNoNode(job: SentJob): void {
    if (this.offers) warn(this.offers.nodes.explainLack(this.settings.stage));
    this.end(job).refuse();
  }

  private send(job: SentJob, to: string): void {
    job.sentTo = to;
    job.silentMs = 0;
    this.post.send(to, job.message);
  }

  private noteTaken(job: SentJob, answer: Received): void {
    if (job.sentTo !== answer.from) return;
    job.silentMs = 0;
    if (job.taken) return;
    job.taken = true;
    this.dropPayload(job);
    this.offers?.remove(job);
    this.offers?.onRoom(job, answer);
    if (job.aborted !== 'no') this.cancel(job);
  }

  private onRefused(job: SentJob, answer: Received): void {
    if (job.taken || !this.offers) return this.end(job).refuse();
    if (job.aborted === 'gone') return this.failWith(job, Fault.ClientGone);
    this.post.transfers.forgetJob(answer.from, job.message.kind, job.message.id);
    this.offers.queue(job);
  }

  private cancel({ sentTo, message, aborted }: SentJob): void {
    this.post.send(sentTo as string, notice(Says.Cancel, message.id, Number(aborted === 'gone')));
  }

  private failWith(job: SentJob, fault: number): void {
    this.conclude(this.end(job), fault);
  }

  private conclude(job: SentJob, fault: number): void {
    if (fault === Fault.Overloaded) job.refuse();
    else job.fail(faultError(fault === Fault.ClientGone ? fault : Fault.WorkerDied, this.settings.stage));
  }

  private end(job: SentJob): SentJob {
    const { kind, id } = job.message;
    this.jobs.delete(id);
    this.dropPayload(job);
    this.offers?.remove(job);
    if (job.sentTo !== undefined) this.post.transfers.forgetJob(job.sentTo, kind, id);
    return job;
  }

  private dropPayload(job: SentJob): void {
    this.heldBytes -= job.sizeBytes;
    job.sizeBytes = 0;
    job.message.data = '';
  }
}
