import { noteDropped } from '../bridge/garbage.js';
import { Flag, Kind } from '../bridge/layout.js';
import { type Chunk, MAX_PIECE } from '../bridge/outbound.js';
import { Credit } from './credit.js';
import type { Link } from './link.js';

/** A stream of bytes to one client, within a credit. What exceeds the credit waits here, not in the loop. */
export class Outflow extends Credit {
  private backlog: Uint8Array[] = [];
  private backlogBytes = 0;
  /** Told when there is room again, after `full`. */
  onRoom: (() => void) | undefined;

  constructor(
    link: Link,
    /** Write for a reply, or Send for a connection. */
    private readonly kind: number,
    readonly slot: number,
    readonly generation: number,
  ) {
    super(link);
  }

  /** Whether the loop has all that was written. */
  get flushed(): boolean {
    return this.backlogBytes === 0;
  }

  /** Sends `prefix` as Latin-1, then `chunk`. Unless that is `stable`, what has to wait of it is copied. */
  write(prefix: string, chunk: Chunk, stable: boolean): void {
    if (this.closed) return;
    if (chunk.length <= MAX_PIECE && !this.full) return this.send(prefix, chunk);
    if (prefix !== '') this.write('', Buffer.from(prefix, 'latin1'), true);
    let bytes = typeof chunk === 'string' ? Buffer.from(chunk) : chunk;
    if (this.flushed) bytes = this.sendSome(bytes);
    if (bytes.length === 0) return;
    this.backlog.push(stable || typeof chunk === 'string' ? bytes : Buffer.from(bytes));
    this.backlogBytes += bytes.length;
  }

  protected onConfirmed(closed: boolean, wasFull: boolean): void {
    if (closed) this.close();
    let sent = 0;
    for (; sent < this.backlog.length && !this.full; sent++) {
      const rest = this.sendSome(this.backlog[sent]);
      this.backlogBytes -= this.backlog[sent].length - rest.length;
      if (rest.length > 0) this.backlog[sent--] = rest;
    }
    this.backlog.splice(0, sent);
    if (this.token < 0 && this.full) this.send('', '');
    if (wasFull && !this.full) this.onRoom?.();
  }

  /** Drops what waits. */
  close(): void {
    this.closed = true;
    noteDropped(this.backlogBytes);
    this.backlog = [];
    this.backlogBytes = 0;
    if (this.token >= 0) this.link.takeDrain(this.token);
  }

  /** Returns what the credit did not cover. */
  private sendSome(bytes: Uint8Array): Uint8Array {
    const step = this.link.out.pieceBytes(this.kind);
    let at = this.kind === Kind.Write && bytes.length > step && !this.full ? this.offer(bytes) : 0;
    for (; at < bytes.length && !this.full; at += step) this.send('', bytes.subarray(at, at + step));
    return bytes.subarray(at);
  }

  /** What has left at once takes credit too, so that others get their turn before more is written. */
  private offer(bytes: Uint8Array): number {
    const sent = this.link.out.offer(this, bytes);
    this.unconfirmedBytes += sent;
    if (sent > 0) this.send('', '');
    return sent;
  }

  // A string counts by its length, which can be a third of its bytes. The credit need not be exact.
  private send(prefix: string, chunk: Chunk): void {
    this.unconfirmedBytes += prefix.length + chunk.length;
    const type = this.asks() ? this.kind | Flag.WantDrain : this.kind;
    this.link.out.output(this, type, this.token, prefix, chunk);
  }
}
