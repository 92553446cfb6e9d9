/** Joins the pieces of a message. A client decides their size, so they are not kept one by one. */
export class Pieces {
  private bytes = Buffer.alloc(0);
  private length = 0;

  add(piece: Buffer): void {
    if (this.length + piece.length > this.bytes.length) {
      this.bytes = Buffer.concat([this.whole], Math.max(this.length + piece.length, this.length * 2));
    }
    this.length += piece.copy(this.bytes, this.length);
  }

  get whole(): Buffer {
    return this.bytes.subarray(0, this.length);
  }
}
