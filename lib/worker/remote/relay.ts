// A relay joins a loop to the broker. It is a worker that runs none of the app's code, so it is never held up.
//
// On a front it is the one worker of a remote stage, and offers that stage's jobs to the nodes. On a node it makes
// a call of each offer. When such a job calls a stage that its node does not run, or streams a reply, the two swap
// parts. So stages form a star across machines too, and the front alone decides where each runs.
import type { Inbound } from '../../bridge/inbound.js';
import { Fault, Kind } from '../../bridge/layout.js';
import { codedError } from '../../errors.js';
import type { Compressor } from '../../http/compressor.js';
import type { Executor } from '../../runtime/executor.js';
import type { RelaySpec } from '../../runtime/messages.js';
import { PIECE, splitOrigin, Wants, withOrigin, wordOf } from '../../stages/origin.js';
import { MAX_HOPS, ParcelReader } from '../../stages/wire.js';
import type { Limits } from '../../types/options.js';
import type { Broker } from './broker.js';
import { Departure } from './departure.js';
import { isSoundHead } from './head.js';
import { ADDRESS_CHARS, isJob, isOffer, MAX_JOB_ID, notice, type Received, Says, Step } from './message.js';
import { Post } from './post.js';
import { ReceivedJobs } from './received-jobs.js';
import { BEAT_MS, SentJobs } from './sent-jobs.js';
import { warn } from './warn.js';

const TICK_MS = 100;
/** A relay ends once it has had nothing to do for this many ticks: a front may be about to offer it more. */
const LINGER_TICKS = 2;
const NO_JOB = { slot: 0, generation: 0 };

export interface RelaySettings extends RelaySpec {
  stage: string;
  limits: Required<Limits>;
  /** For the replies of nodes. */
  compressor: Compressor | undefined;
  /** Cells of its counters. */
  backlog: Float64Array;
  offline: Float64Array;
}

export class Relay {
  private readonly post: Post;
  private readonly sent: SentJobs;
  private readonly received: ReceivedJobs;
  private readonly departure: Departure;
  private readonly reader = new ParcelReader();
  /** The loop's numbers for its stages, by word. */
  private readonly stages = new Map<string, number>();
  private readonly word: string;
  private unsubscribes: (() => void)[] = [];
  private readonly timer: NodeJS.Timeout;
  private ticks = 0;
  private idleTicks = 0;
  private onEnd: (() => void) | undefined;

  constructor(
    private readonly settings: RelaySettings,
    private readonly broker: Broker,
    executor: Executor,
  ) {
    const { link } = executor;
    const { stage, limits, backlog } = settings;
    this.word = wordOf(stage);
    this.post = new Post(broker, settings.broker.prefix, limits, {
      onMessage: (message) => this.onMessage(message),
      onNobody: (id) => (id > MAX_JOB_ID && !settings.offers ? this.departure.onAnswer(id) : this.sent.onNobody(id)),
      onProgress: (id) => this.sent.onProgress(id),
      onFailure: (id, error) => this.sent.onFailure(id, error),
    });
    this.departure = new Departure(this.post);
    this.received = new ReceivedJobs(link, this.post);
    this.sent = new SentJobs(link, this.post, {
      stage,
      app: settings.app,
      offers: settings.offers,
      // What a node asks of the front is within the time of the front's own job.
      timeoutMs: settings.offers ? settings.broker.timeoutMs : 0,
      memoryBytes: limits.memoryBytes,
      stages: this.stages,
      compressor: settings.compressor,
      onDepth: (depth) => (backlog[0] = depth),
    });
    const on = (kind: number, receive: (record: Inbound) => void): void =>
      executor.on(kind, (record) => (receive(record), false));
    on(Kind.Part, (record) => this.reader.onPart(record));
    on(Kind.Task, (record) => this.onTask(record));
    on(Kind.Kept, (record) => this.received.onKept(record.token, record.flags));
    on(Kind.Result, (record) => {
      const { token, fault, flags } = record;
      this.received.onResult(token, fault, flags, this.reader.read(record, true));
    });
    this.timer = setInterval(() => this.tick(), TICK_MS);
  }

  /**
   * `stages` has the loop's numbers. Resolves once jobs can reach this relay, if the broker is there.
   * Rejects if the broker does not permit what it needs.
   */
  start(stages: Record<string, number>): Promise<void> {
    for (const [name, index] of Object.entries(stages)) this.stages.set(wordOf(name), index);
    return this.broker.start({
      onConnection: () => {
        this.post.listen();
        if (!this.post.leaving) this.unsubscribes = this.settings.runs.map((stage) => this.post.join(stage));
        this.sent.callRoll();
      },
      onChange: (connected) => {
        this.settings.offline[0] = Number(!connected);
        if (connected) return;
        this.sent.onBrokerLost();
        this.departure.onBrokerLost();
      },
    });
  }

  /** Takes no new jobs, and resolves once no job is left and the broker has every answer. */
  async finish(): Promise<void> {
    this.post.leaving = true;
    for (const unsubscribe of this.unsubscribes) unsubscribe();
    await this.departure.announce(Step.Drains);
    do await this.untilIdle();
    while (!(await this.departure.announce(Step.Closes)));
    if (!this.idle) await this.untilIdle();
    clearInterval(this.timer);
    await this.broker.close();
  }

  private get idle(): boolean {
    return this.sent.idle && this.received.idle && this.post.transfers.idle;
  }

  private untilIdle(): Promise<void> {
    return new Promise((resolve) => (this.onEnd = resolve));
  }

  private tick(): void {
    this.sent.onTick(TICK_MS);
    if (++this.ticks % (BEAT_MS / TICK_MS) === 0) {
      this.received.beat();
      this.sent.callRoll();
      this.post.transfers.onBeat();
    }
    this.idleTicks = this.idle && this.onEnd ? this.idleTicks + 1 : 0;
    if (this.idleTicks >= LINGER_TICKS) this.onEnd?.();
  }

  private onTask(record: Inbound): void {
    const { slot, generation, isCall } = record;
    const { type, data, hops, packedHead } = this.reader.read(record, true);
    const message = { kind: 0, id: 0, number: 0, hops, type, note: this.word, head: packedHead, data };
    if (this.settings.offers) {
      message.kind = isCall ? Says.Call : Says.Forward;
      return this.sent.add({ slot, generation }, message);
    }
    const { origin, target, packedHead: head } = splitOrigin(packedHead);
    const [front, id] = [origin.slice(1, 1 + ADDRESS_CHARS), origin.slice(1 + ADDRESS_CHARS)];
    const kind = target === PIECE ? Says.Piece : Says.CallBack;
    this.sent.add({ slot, generation }, { ...message, kind, number: Number(id), note: target, head }, front);
  }

  private onMessage(message: Received): void {
    const { kind } = message;
    if (isJob(kind)) this.onJob(message);
    else if (kind === Says.Cancel) this.received.onCancel(message);
    else if (kind === Says.Holding) this.sent.onHolding(message);
    else if (kind === Says.Wanted) this.received.onWanted(message);
    else if (kind === Says.Leaving) this.sent.onLeaving(message);
    else if (kind === Says.Heeded) this.departure.onAnswer(message.id, message.number === 1);
    else if (kind === Says.RollCall) this.onRollCall(message);
    else if (kind === Says.Present) this.sent.onPresent(message);
    else if (kind <= Says.Failed) this.sent.onAnswer(message);
  }

  /** Another app's front is answered too, so that it can say why it finds no node. */
  private onRollCall({ from, id, note }: Received): void {
    const { app, offers, offline } = this.settings;
    if (offers || offline[0] || this.post.leaving) return;
    if (note === app) this.departure.onRollCall(from);
    this.post.send(from, { ...notice(Says.Present, id), note: app });
  }

  private onJob(message: Received): void {
    const { kind, from, id, number, note, head } = message;
    this.idleTicks = 0;
    const onFront = this.settings.offers !== undefined;
    if (kind === Says.Piece && onFront) return this.onPiece(message);
    if (isOffer(kind) === onFront || kind === Says.Piece || message.hops > MAX_HOPS || !isSoundHead(head)) {
      warn('a malformed job from the broker was turned away');
      return this.post.reject(from, id, codedError('ERR_INVALID_PAYLOAD', 'The job has arrived malformed'));
    }
    const index = this.stages.get(note);
    if (index === undefined || (note === this.word && !onFront)) {
      const text = `The ${onFront ? 'front' : 'node'} has no stage "${note}". Do both run the same app?`;
      return this.post.reject(from, id, codedError('ERR_UNKNOWN_STAGE', text));
    }
    if (onFront && this.post.leaving) return this.post.send(from, notice(Says.Refused, id));
    if (onFront) return this.received.call(message, index, head, this.sent.find(number) ?? NO_JOB);
    const origin = (kind === Says.Call ? Wants.Result : Wants.Reply) + from + id;
    this.received.call(message, index, withOrigin(origin, '', head), NO_JOB);
  }

  private onPiece(piece: Received): void {
    const job = this.sent.find(piece.number);
    if (job?.message.kind !== Says.Forward || job.aborted === 'gone') {
      return this.post.send(piece.from, notice(Says.Failed, piece.id, Fault.ClientGone));
    }
    const done = this.received.hold(piece);
    try {
      job.write(piece, done);
    } catch (error) {
      this.sent.fail(job, error as Error);
      done();
    }
  }
}
