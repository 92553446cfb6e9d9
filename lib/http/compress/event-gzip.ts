import { Transform, type TransformCallback } from 'node:stream';
import zlib from 'node:zlib';
import { MAX_AT_ONCE_BYTES } from './codecs.js';

/** RFC 1952: deflate, with no flags and no time, from an unknown system. */
const HEADER = Buffer.from([0x1f, 0x8b, 8, 0, 0, 0, 0, 0, 0, 0xff]);
/** An empty final block. */
const LAST_BLOCK = [3, 0];
const WINDOW_BITS = 12;
/** Less than 4 KiB comes from Buffer's pool. */
const OPTIONS = { windowBits: WINDOW_BITS, memLevel: 4, finishFlush: zlib.constants.Z_SYNC_FLUSH, chunkSize: 1024 };

// zlib.crc32 needs Node 20.15.
const CRC_TABLE = Int32Array.from({ length: 256 }, (_, entry) => {
  for (let bit = 0; bit < 8; bit++) entry = (entry >>> 1) ^ (entry & 1 ? 0xedb88320 : 0);
  return entry;
});

/**
 * gzip for a stream that stays open for days. One of zlib's would keep over 100 KB all that time, and one of Brotli's
 * over 300. This deflates each piece anew, with the last 4 KiB as its dictionary, and keeps only those.
 */
export class EventGzip extends Transform {
  /** Its own memory, as a slice of Buffer's pool would keep the pool. */
  private readonly window = Buffer.allocUnsafeSlow(2 ** WINDOW_BITS);
  private sizeBytes = 0;
  private crc = -1;

  constructor() {
    super();
    this.push(HEADER);
  }

  override _transform(piece: Buffer, _: string, done: TransformCallback): void {
    const options = { ...OPTIONS, dictionary: this.window.subarray(Math.max(0, this.window.length - this.sizeBytes)) };
    const onDeflated = (error: Error | null, bytes: Buffer): void => {
      this.remember(piece);
      done(error, bytes);
    };
    if (piece.length <= MAX_AT_ONCE_BYTES) onDeflated(null, zlib.deflateRawSync(piece, options));
    else zlib.deflateRaw(piece, { ...options, chunkSize: MAX_AT_ONCE_BYTES }, onDeflated);
  }

  override _flush(done: TransformCallback): void {
    const trailer = Buffer.alloc(8);
    trailer.writeInt32LE(~this.crc);
    trailer.writeUInt32LE(this.sizeBytes % 2 ** 32, 4);
    done(null, Buffer.from([...LAST_BLOCK, ...trailer]));
  }

  private remember(piece: Buffer): void {
    const { window } = this;
    const recent = piece.subarray(-window.length);
    window.copyWithin(0, recent.length).set(recent, window.length - recent.length);
    this.sizeBytes += piece.length;
    let { crc } = this;
    for (let at = 0; at < piece.length; at++) crc = CRC_TABLE[(crc ^ piece[at]) & 0xff] ^ (crc >>> 8);
    this.crc = crc;
  }
}
