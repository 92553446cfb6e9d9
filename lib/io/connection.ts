import type { Endpoint } from '../bridge/host.js';
import type { Bytes } from '../bridge/io.js';
import { AGAIN, type Link, TLS_FAILED } from '../bridge/io-link.js';
import { ByteQueue } from '../byte-queue.js';
import { codedError } from '../errors.js';
import type { WaitOptions } from '../types/io.js';
import { linkError } from './errors.js';
import { Limit } from './limit.js';

/** With no read waiting, this much is taken in, so that the peer's end is noticed. TCP holds back the rest. */
const READ_AHEAD_BYTES = 64 * 1024;
const MAX_UNSENT_BYTES = 64 * 1024 * 1024;
/** With a quick peer nothing ever waits, and a loop of awaits would starve the thread. So it yields after these. */
const CALLS_PER_TURN = 32;
const DONE = Promise.resolve();

/** Cuts a read's result from the inbox. Undefined asks for more, which it must not do once `ended`. */
export type Cut<Result> = (inbox: ByteQueue, ended: boolean) => Result | undefined;

interface Waiter<Result> {
  resolve(result: Result): void;
  reject(error: unknown): void;
  limit: Limit | undefined;
}
type Read = Waiter<unknown> & { cut: Cut<unknown> };
type Write = Waiter<void> & { unsent: Buffer };

/** A write need not be awaited: the connection's failure also reaches the next read, and must not end the worker. */
function excused(promise: Promise<void>): Promise<void> {
  promise.catch(() => {});
  return promise;
}

/** One outgoing connection: at most one read, and a queue of writes. Its callers have checked their arguments. */
export class Connection {
  /** For a pool: told when an unused connection closes or speaks. */
  onSpoiled: (() => void) | undefined;
  readonly alpn: string | undefined;
  private readonly inbox = new ByteQueue();
  private reading: Read | undefined;
  private readonly writes: Write[] = [];
  private unsentBytes = 0;
  private ending = false;
  private peerEnded = false;
  private closed = false;
  private failure: Error | undefined;
  /** A write that no read has followed: its answer may be on the way. */
  private unanswered = false;
  private readFailed = false;
  private calls = 0;

  constructor(
    private readonly link: Link,
    private readonly endpoint: Endpoint,
  ) {
    this.alpn = link.tlsOutcome()?.protocol || undefined;
    link.onReady = () => this.onReady();
    this.onReady();
  }

  /** Whether the next user would find it as if it were new, as far as this side knows. */
  get isClean(): boolean {
    const busy = this.reading !== undefined || this.writes.length > 0 || this.unanswered;
    return !(busy || this.closed || this.ending || this.readFailed || this.inbox.size > 0);
  }

  /** Asks the kernel too, which may know of a close or of bytes that the event loop has yet to hear of. */
  isStillClean(): boolean {
    return this.isClean && this.link.isQuiet();
  }

  read<Result>(cut: Cut<Result>, options: WaitOptions | undefined): Promise<Result> {
    if (this.reading) throw codedError('ERR_SOCKET_BUSY', 'another read is waiting on this socket; await it first');
    return new Promise((resolve, reject) => {
      const read: Read = { cut, resolve, reject, limit: undefined };
      this.reading = read;
      this.receive();
      if (this.reading) read.limit = Limit.of('read', options);
      if (read.limit) read.limit.onExpiry = (error) => this.failRead(error);
      this.review();
    });
  }

  write(data: Bytes, options: WaitOptions | undefined): Promise<void> {
    if (this.closed || this.ending) {
      return excused(Promise.reject(this.failure ?? codedError('EPIPE', 'write after the end of the connection')));
    }
    this.unanswered = true;
    if (this.writes.length > 0) return this.enqueue(Buffer.from(data), options);
    const left = this.link.write(data);
    if (left < 0) return excused(Promise.reject(this.failWrite(left)));
    if (left === 0) return ++this.calls < CALLS_PER_TURN ? DONE : new Promise((resolve) => this.nextTurn(resolve));
    // A copy, so that the caller may reuse its buffer whether it awaits or not.
    const unsent = typeof data === 'string' ? Buffer.from(data).subarray(-left) : Buffer.from(data.subarray(-left));
    return this.enqueue(unsent, options);
  }

  end(options: WaitOptions | undefined): Promise<void> {
    if (this.failure) return excused(Promise.reject(this.failure));
    if (this.closed) return DONE;
    this.ending = true;
    if (this.writes.length > 0) return this.enqueue(Buffer.alloc(0), options);
    this.link.endWriting();
    return DONE;
  }

  destroy(error: Error = codedError('ERR_SOCKET_CLOSED', 'the socket was destroyed')): void {
    this.inbox.clear();
    this.peerEnded = false;
    this.fail(error);
  }

  private onReady(): void {
    this.calls = 0;
    this.resume();
  }

  private resume(): void {
    if (this.writes.length > 0) this.send();
    this.receive();
    this.review();
    if (this.onSpoiled && !this.isClean) this.onSpoiled();
  }

  private nextTurn(then: () => void): void {
    setImmediate(() => {
      this.calls = 0;
      then();
    });
  }

  private receive(): void {
    for (;;) {
      if (this.reading) this.offer(this.reading);
      if (this.closed || this.peerEnded || (!this.reading && this.inbox.size >= READ_AHEAD_BYTES)) return;
      if (this.calls >= CALLS_PER_TURN) return this.nextTurn(() => this.resume());
      const size = this.link.read(this.inbox);
      if (size === AGAIN) return;
      if (size < 0) return this.fail(linkError(this.link, 'read', size, this.endpoint));
      this.peerEnded = size === 0;
      this.calls++;
    }
  }

  /** What arrived before a failure can still be read. */
  private offer(read: Read): void {
    try {
      const result = read.cut(this.inbox, this.peerEnded);
      if (result === undefined) return this.failure && this.failRead(this.failure);
      this.reading = undefined;
      this.unanswered = false;
      read.limit?.clear();
      read.resolve(result);
    } catch (error) {
      this.failRead(error);
    }
  }

  private failRead(error: unknown): void {
    const read = this.reading;
    this.reading = undefined;
    this.readFailed = true;
    read?.limit?.clear();
    read?.reject(error);
    this.review();
  }

  private enqueue(unsent: Buffer, options: WaitOptions | undefined): Promise<void> {
    if (this.unsentBytes > MAX_UNSENT_BYTES && unsent.length > 0) {
      this.fail(codedError('ERR_WRITE_BACKLOG', 'more than 64 MiB of writes are waiting; await each write'));
      return excused(Promise.reject(this.failure));
    }
    const sent = new Promise<void>((resolve, reject) => {
      const limit = Limit.of('write', options);
      // A part may have been sent, so the stream is of no further use.
      if (limit) limit.onExpiry = (error) => this.fail(error);
      this.writes.push({ unsent, resolve, reject, limit });
      this.unsentBytes += unsent.length;
      this.review();
    });
    return excused(sent);
  }

  private send(): void {
    let left = 0;
    let finished = 0;
    for (const write of this.writes) {
      left = write.unsent.length > 0 ? this.link.write(write.unsent) : 0;
      if (left < 0) break;
      this.unsentBytes -= write.unsent.length - left;
      write.unsent = write.unsent.subarray(write.unsent.length - left);
      if (left > 0) break;
      write.limit?.clear();
      write.resolve();
      finished++;
    }
    this.writes.splice(0, finished);
    if (left < 0) this.failWrite(left);
    else if (this.ending && this.writes.length === 0) this.link.endWriting();
  }

  /** A peer that hangs up has often said why, so its last words are taken in first. */
  private failWrite(errno: number): Error {
    let size = 1;
    while (this.inbox.size < READ_AHEAD_BYTES && size > 0) size = this.link.read(this.inbox);
    const error = linkError(this.link, 'write', size === TLS_FAILED ? size : errno, this.endpoint);
    this.fail(error);
    return error;
  }

  private fail(error: Error): void {
    this.failure ??= error;
    this.close();
    for (const write of this.writes.splice(0)) {
      write.limit?.clear();
      write.reject(error);
    }
    if (this.reading) this.offer(this.reading);
  }

  /** Closes once the peer has ended and all is sent, so that a forgotten socket holds no descriptor. */
  private review(): void {
    if (this.closed) return;
    if (this.peerEnded && this.writes.length === 0) this.close();
    else this.link.setAwaited(this.reading !== undefined || this.writes.length > 0);
  }

  private close(): void {
    if (!this.closed) this.link.close();
    this.closed = true;
  }
}
