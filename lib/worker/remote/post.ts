// Subjects, and messages of any size and version between two relays.
//
//   PREFIX.stage.NAME          all nodes that run the stage. It carries roll calls, and never a job.
//   PREFIX.relay.ADDRESS.ID    one relay. As a reply subject, it names the job for an answer that cannot.
import { randomBytes } from 'node:crypto';
import { codedError } from '../../errors.js';
import { wordOf } from '../../stages/origin.js';
import { encodeError } from '../../stages/payload.js';
import type { Limits } from '../../types/options.js';
import type { Broker, Delivery } from './broker.js';
import * as wire from './message.js';
import { isJob, isOffer, type Message, notice, type Received, Says } from './message.js';
import { Transfers } from './transfers.js';
import { warn } from './warn.js';

const NO_RESPONDERS = 503;
/** Beyond its payload, a message has a request's head or a reply's. */
const HEADS_BYTES = 1024 * 1024;

export interface PostEvents {
  onMessage(message: Received): void;
  /** These are about a job, a roll call or a notice of leaving that this side has sent. */
  onNobody(id: number): void;
  onProgress(id: number): void;
  onFailure(id: number, error: Error): void;
}

export class Post {
  readonly address = randomBytes(wire.ADDRESS_CHARS / 2).toString('hex');
  readonly transfers: Transfers;
  leaving = false;

  constructor(
    readonly broker: Broker,
    private readonly prefix: string,
    private readonly limits: Required<Limits>,
    private readonly events: PostEvents,
  ) {
    this.transfers = new Transfers(broker);
  }

  listen(): void {
    this.broker.subscribe(this.subjectOf(this.address, '*'), (delivery) => this.receive(delivery, true));
    // About no job. It shows at once whether the broker lets this side publish to relays.
    this.send(this.address, notice(Says.Wanted, 0));
  }

  /** Listens for a stage's roll calls, and returns the function that stops it. */
  join(stage: string): () => void {
    const subscription = this.broker.subscribe(this.subjectOfStage(stage), (delivery) => this.receive(delivery, false));
    return () => subscription.unsubscribe();
  }

  send(to: string, message: Message): void {
    const { kind, id, head } = message;
    let bytes = this.pack(message);
    if (bytes.length > this.transfers.wholeBytes) bytes = this.pack(this.transfers.begin(to, message, bytes));
    const subject = this.subjectOf(to, 0);
    if (isJob(kind) || kind === Says.Leaving)
      this.broker.publish(subject, bytes, this.subjectOf(this.address, id), head);
    else this.broker.publish(subject, bytes);
  }

  callRoll(stage: string, app: string, id: number): void {
    const bytes = this.pack({ ...notice(Says.RollCall, id), note: app });
    this.broker.publish(this.subjectOfStage(stage), bytes, this.subjectOf(this.address, id));
  }

  /** Ends another side's job with an error. */
  reject(to: string, id: number, error: Error): void {
    const { type, data } = encodeError(error);
    this.send(to, notice(Says.Result, id, 0, data, type));
  }

  private pack(message: Message): Buffer {
    return wire.pack(message, this.address, this.leaving);
  }

  private subjectOf(address: string, id: number | '*'): string {
    return `${this.prefix}.relay.${address}.${id}`;
  }

  private subjectOfStage(stage: string): string {
    return `${this.prefix}.stage.${wordOf(stage)}`;
  }

  private receive(delivery: Delivery, direct: boolean): void {
    const { data } = delivery;
    const bytes = Buffer.from(data.buffer, data.byteOffset, data.length);
    const message = wire.unpack(bytes);
    if (!message) return this.onUnreadable(delivery, bytes, direct);
    if (!direct && message.kind !== Says.RollCall) return warn('a malformed message from the broker was dropped');
    if (message.kind === Says.Part) return this.onPart(message);
    if (message.kind !== Says.Pull) return this.events.onMessage(message);
    const part = this.transfers.onPull(message);
    if (part && isJob(message.type)) this.events.onProgress(message.id);
    if (part) this.send(message.from, part);
  }

  private onPart(part: Received): void {
    const { from, id, type: kind, number: sizeBytes, note } = part;
    if (sizeBytes > this.limits.bodyBytes + HEADS_BYTES) {
      const error = codedError('ERR_INVALID_PAYLOAD', "A remote stage's payload is larger than limits.bodyBytes");
      if (isJob(kind)) this.reject(from, id, error);
      else if (kind === Says.Result) this.events.onFailure(id, error);
      return;
    }
    if (note === '0' && isOffer(kind) && this.transfers.incomingBytes > this.limits.memoryBytes) {
      return this.send(from, notice(Says.Refused, id));
    }
    if (kind === Says.Result) this.events.onProgress(id);
    const next = this.transfers.onPart(part);
    if (!Buffer.isBuffer(next)) return next && this.send(from, next);
    const message = wire.unpack(next);
    if (message) this.events.onMessage(message);
    else warn('a malformed message from the broker was dropped');
  }

  private onUnreadable(delivery: Delivery, bytes: Buffer, direct: boolean): void {
    const { subject, reply = '' } = delivery;
    const id = direct ? Number(subject.slice(subject.lastIndexOf('.') + 1)) : 0;
    if (bytes.length === 0 && statusOf(delivery) === NO_RESPONDERS) return this.events.onNobody(id);
    const version = wire.versionOf(bytes);
    if (version === undefined || version === wire.VERSION)
      return warn('a malformed message from the broker was dropped');
    const message = `a front or node sends messages of version ${version}, and this one reads version ${wire.VERSION}`;
    warn(message);
    // Any message tells the other side this version. It has no reply subject, so the exchange ends there.
    if (reply.startsWith(`${this.prefix}.relay.`) && /^[\w.-]+$/.test(reply))
      this.broker.publish(reply, this.pack(notice(Says.Refused, 0)));
    else this.events.onFailure(id, codedError('ERR_BROKER_VERSION', `Run one release of pentaloop on all: ${message}`));
  }
}

/** The client parses headers when they are asked for, and throws at bad ones. */
function statusOf(delivery: Delivery): number | undefined {
  try {
    return delivery.headers?.code;
  } catch {
    return undefined;
  }
}
