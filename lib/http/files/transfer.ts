import { BodyType } from '../../bridge/layout.js';
import type { Exchange, ReplySource } from '../exchange.js';
import type { OnError } from '../failure.js';
import type { ReplyHead } from '../reply-head.js';
import { type OpenFile, WINDOW_BYTES } from './open-file.js';
import type { Selection } from './selection.js';

/** Hands a file to the loop window by window: each once it has been read ahead, and the one before it has left. */
export class Transfer implements ReplySource {
  /** Until the reply has begun. */
  private head: ReplyHead | undefined;
  private at: number;
  private readonly end: number;
  private token = -1;
  private ended = false;

  constructor(
    private readonly exchange: Exchange,
    private readonly file: OpenFile,
    { head, start, length }: Selection,
    private readonly onError: OnError,
  ) {
    this.head = head;
    this.at = start;
    this.end = start + length;
    file.retain();
  }

  /** Returns true if it goes on in a promise. */
  step(): boolean {
    const warming = this.file.warm(this.at);
    if (warming) {
      this.exchange.hold();
      warming.then(
        () => this.send(),
        (error) => this.fail(error),
      );
    } else {
      this.send();
    }
    return warming !== undefined;
  }

  onDrain(): void {
    this.step();
  }

  onGone(): void {
    this.finish();
  }

  // It writes nothing through the exchange, and a download runs to its end within the grace.
  onRoom(): void {}
  onStop(): void {}

  private send(): void {
    const { exchange, file, head, at, end } = this;
    this.head = undefined;
    if (head) exchange.begin(head, BodyType.None, end - at, this);
    if (this.ended) return;
    this.at = Math.min(end, at - (at % WINDOW_BYTES) + WINDOW_BYTES);
    if (this.at < end) {
      file.files.send(exchange, file.fd, at, this.at - at, (this.token = exchange.link.awaitDrain(this)));
      return void file.warm(this.at);
    }
    file.files.send(exchange, file.fd, at, end - at);
    exchange.end();
    this.finish();
  }

  private fail(error: unknown): void {
    if (this.ended) return;
    this.exchange.end(true);
    this.finish();
    this.onError(error, !this.head);
  }

  private finish(): void {
    this.ended = true;
    this.exchange.link.takeDrain(this.token);
    this.file.release();
  }
}
