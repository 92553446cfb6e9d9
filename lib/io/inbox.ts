const EMPTY = Buffer.alloc(0);

/** Bytes that have arrived and are unread, in one piece. What is taken out is never written over. */
export class Inbox {
  private buffer: Buffer = EMPTY;
  private start = 0;
  private end = 0;

  get size(): number {
    return this.end - this.start;
  }

  append(bytes: Buffer, size: number): void {
    if (size > this.buffer.length - this.end) {
      // Doubling keeps the copying linear when a long message arrives in many pieces.
      const unread = this.size;
      const larger = Buffer.allocUnsafe(unread + Math.max(unread, size));
      if (unread > 0) this.buffer.copy(larger, 0, this.start, this.end);
      this.buffer = larger;
      this.start = 0;
      this.end = unread;
    }
    this.end += bytes.copy(this.buffer, this.end, 0, size);
  }

  /** Counts from the first unread byte. -1 if it is not there. */
  indexOf(delimiter: Uint8Array, from: number): number {
    const filled = this.end === this.buffer.length ? this.buffer : this.buffer.subarray(0, this.end);
    const index = filled.indexOf(delimiter, this.start + from);
    return index < 0 ? -1 : index - this.start;
  }

  /** Takes `size` bytes, and drops `skip` more. */
  take(size: number, skip = 0): Buffer {
    const taken = this.buffer.subarray(this.start, this.start + size);
    this.start += size + skip;
    if (this.start === this.end) this.clear();
    return taken;
  }

  clear(): void {
    this.buffer = EMPTY;
    this.start = this.end = 0;
  }
}
