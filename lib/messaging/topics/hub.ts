import { bus, type BusDescriptors, type BusPort } from '../../bridge/bus.js';
import type { Chunk } from '../../bridge/outbound.js';
import { codedError } from '../../errors.js';
import { checkMessage, checkTopic } from './checks.js';
import { setTopics, type Topics } from './public.js';
import { handOut, Reader } from '../../runtime/topic-reader.js';
import { Subscription, weightOf } from './subscription.js';

/** After this much, a loop on the publisher's own thread gets to deliver, well before the log is written over. */
const BURST_BYTES = 256 * 1024;
/** After this much, subscribers get to read. */
const TURN_BYTES = 64 * 1024;
/** What a message counts for in those two, beside its data. */
const MESSAGE_BYTES = 64;

/** A thread's end of the bus. It maps nothing until it is used, and reads only while it has subscriptions. */
export class Hub implements Topics {
  /** The position after this thread's last message. */
  published = 0;
  /** Called in the middle of a long run of messages. */
  readonly burstListeners = new Set<() => void>();
  private opened: BusPort | undefined;
  /** By topic, each with the position at which it began. */
  private readonly subscriptions = new Map<string, Map<Subscription, number>>();
  private position = 0;
  private burstBytes = 0;
  private nextTurn: NodeJS.Immediate | undefined;

  static current: Hub | undefined;

  private constructor(
    readonly descriptors: BusDescriptors,
    private readonly subscriberBytes: number,
  ) {}

  /** Makes the hub of this thread. */
  static install(descriptors: BusDescriptors, subscriberBytes: number): Hub {
    Hub.current = new Hub(descriptors, subscriberBytes);
    setTopics(Hub.current);
    return Hub.current;
  }

  private get port(): BusPort {
    return (this.opened ??= bus.open(this.descriptors, () => this.nextTurn ?? this.deliver()));
  }

  end(): number {
    return this.port.end();
  }

  publish(topic: string, data: Chunk): void {
    checkMessage(data);
    if (data.length > bus.maxMessageBytes / 3 && Buffer.byteLength(data) > bus.maxMessageBytes) {
      throw codedError('ERR_FRAME_TOO_LARGE', `A published message may have ${bus.maxMessageBytes} bytes`);
    }
    this.published = this.port.publish(checkTopic(topic), data);
    this.burstBytes += topic.length + data.length + MESSAGE_BYTES;
    if (this.burstBytes < BURST_BYTES) return;
    this.burstBytes = 0;
    for (const listener of this.burstListeners) listener();
  }

  subscribe(name: string, { signal }: { signal?: AbortSignal }): AsyncIterableIterator<string | Buffer> {
    const topic = checkTopic(name);
    const abort = (): void => void subscription.return();
    const heed = (given: AbortSignal | undefined): void => {
      signal = given;
      if (signal?.aborted) abort();
      else signal?.addEventListener('abort', abort);
    };
    const subscription = new Subscription(this.subscriberBytes, () => {
      signal?.removeEventListener('abort', abort);
      this.remove(topic, subscription);
    });
    this.add(topic, subscription);
    heed(signal);
    return handOut(subscription, signal ? undefined : () => heed(Reader.signal()));
  }

  close(): void {
    for (const subscription of this.all()) void subscription.return();
    this.opened?.close();
    setTopics((Hub.current = undefined));
  }

  private all(): Subscription[] {
    return [...this.subscriptions.values()].flatMap((readers) => [...readers.keys()]);
  }

  private add(topic: string, subscription: Subscription): void {
    const from = this.end();
    if (this.subscriptions.size === 0) {
      this.port.listen(true);
      this.position = from;
      this.rest();
    }
    const readers = this.subscriptions.get(topic) ?? new Map<Subscription, number>();
    this.subscriptions.set(topic, readers.set(subscription, from));
  }

  private remove(topic: string, subscription: Subscription): void {
    const readers = this.subscriptions.get(topic);
    readers?.delete(subscription);
    if (readers?.size === 0) this.subscriptions.delete(topic);
    if (this.subscriptions.size === 0) this.port.listen(false);
  }

  private deliver(): void {
    const { port, subscriptions } = this;
    this.nextTurn = undefined;
    const end = port.end();
    let budget = Math.min(TURN_BYTES, this.subscriberBytes);
    for (; this.position < end && budget > 0 && subscriptions.size > 0; this.position++) {
      budget -= MESSAGE_BYTES;
      const topic = port.read(this.position);
      if (topic === undefined) this.onLoss();
      const readers = topic === undefined ? undefined : subscriptions.get(topic);
      if (!readers) continue;
      const message = port.data();
      budget -= weightOf(message);
      let owned = false;
      for (const [subscription, from] of readers) {
        if (from > this.position) continue;
        // Each reader may change its bytes.
        Subscription.push(subscription, owned && typeof message !== 'string' ? Buffer.from(message) : message);
        owned = true;
      }
    }
    if (subscriptions.size > 0) this.rest();
  }

  /** There is no telling whose message it was, so it ends all that began before it. */
  private onLoss(): void {
    let resumeAt = this.end();
    for (const readers of this.subscriptions.values()) {
      for (const [subscription, from] of readers) {
        if (from > this.position) resumeAt = Math.min(resumeAt, from);
        else Subscription.cutOff(subscription, 'its worker was busy for too many messages');
      }
    }
    this.position = resumeAt - 1;
  }

  private rest(): void {
    if (!this.port.sleep(this.position)) this.nextTurn ??= setImmediate(() => this.deliver());
  }
}
