import { codedError } from '../../errors.js';

type Message = string | Buffer;
type Result = IteratorResult<Message, undefined>;

/** What a waiting message costs beyond its data, so that empty ones are bounded too. */
const OVERHEAD_BYTES = 32;

export function weightOf(message: Message): number {
  return message.length + OVERHEAD_BYTES;
}

/** One reader's queue. It yields every message from its start up to where it ends, and never skips one. */
export class Subscription implements AsyncIterableIterator<Message> {
  readonly #limitBytes: number;
  #onEnd: (() => void) | undefined;
  /** Messages come into the first. The second is reversed, so that they leave from its end. */
  #arrived: Message[] = [];
  #due: Message[] = [];
  #waitingBytes = 0;
  readonly #readers: ((result: Result | Promise<Result>) => void)[] = [];
  #error: Error | undefined;

  constructor(limitBytes: number, onEnd: () => void) {
    this.#limitBytes = limitBytes;
    this.#onEnd = onEnd;
  }

  static push(self: Subscription, message: Message): void {
    const reader = self.#readers.shift();
    if (reader) return reader({ done: false, value: message });
    if (self.#waitingBytes > self.#limitBytes) return Subscription.cutOff(self, 'limits.subscriberBytes were waiting');
    self.#arrived.push(message);
    self.#waitingBytes += weightOf(message);
  }

  /** The error comes after what is waiting. */
  static cutOff(self: Subscription, why: string): void {
    self.#error = codedError('ERR_SLOW_SUBSCRIBER', `The subscription has ended, as ${why}`);
    self.#end();
  }

  next(): Promise<Result> {
    if (this.#due.length === 0) [this.#due, this.#arrived] = [this.#arrived.reverse(), this.#due];
    const value = this.#due.pop();
    if (value !== undefined) {
      this.#waitingBytes -= weightOf(value);
      return Promise.resolve({ done: false, value });
    }
    if (this.#onEnd) return new Promise((resolve) => this.#readers.push(resolve));
    const error = this.#error;
    this.#error = undefined;
    return error ? Promise.reject(error) : Promise.resolve({ done: true, value: undefined });
  }

  return(): Promise<Result> {
    this.#arrived = [];
    this.#due = [];
    this.#error = undefined;
    this.#end();
    return this.next();
  }

  [Symbol.asyncIterator](): this {
    return this;
  }

  #end(): void {
    this.#onEnd?.();
    this.#onEnd = undefined;
    for (const reader of this.#readers.splice(0)) reader(this.next());
  }
}
