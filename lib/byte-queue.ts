const EMPTY = Buffer.alloc(0);

/**
 * Bytes that have arrived and are unread. They are kept in one piece, since a peer decides how small their parts are.
 * What is taken out is never written over.
 */
export class ByteQueue {
  private buffer: Buffer = EMPTY;
  private start = 0;
  private end = 0;

  get size(): number {
    return this.end - this.start;
  }

  /** Copies the first `size` of `bytes`. */
  append(bytes: Buffer, size: number): void {
    if (size > this.buffer.length - this.end) {
      // Doubling keeps the copying linear when a long message arrives in many parts.
      const unread = this.size;
      const larger = Buffer.allocUnsafe(unread + Math.max(unread, size));
      if (unread > 0) this.buffer.copy(larger, 0, this.start, this.end);
      this.buffer = larger;
      this.start = 0;
      this.end = unread;
    }
    this.end += bytes.copy(this.buffer, this.end, 0, size);
  }

  /** For bytes that the caller gives up, which an empty queue need not copy. */
  adopt(bytes: Buffer): void {
    if (this.size > 0) return this.append(bytes, bytes.length);
    this.buffer = bytes;
    this.end = bytes.length;
  }

  peek(size = this.size): Buffer {
    return size === this.buffer.length ? this.buffer : this.buffer.subarray(this.start, this.start + size);
  }

  /** Takes `size` bytes, and drops `skip` more. */
  take(size = this.size, skip = 0): Buffer {
    const taken = this.peek(size);
    this.start += size + skip;
    if (this.start === this.end) this.clear();
    return taken;
  }

  clear(): void {
    this.buffer = EMPTY;
    this.start = this.end = 0;
  }
}
