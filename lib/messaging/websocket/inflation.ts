import { promisify } from 'node:util';
import zlib from 'node:zlib';

/** What a flush ends with, and the sender leaves out. */
export const TAIL = Buffer.from([0, 0, 0xff, 0xff]);
export const finishFlush = zlib.constants.Z_SYNC_FLUSH;

/** A message that has or grows to more is inflated on libuv's pool, in pieces of this size that take turns there. */
const MAX_AT_ONCE_BYTES = 256 * 1024;
const MAX_RUNS_AT_ONCE = 8;
/** A final block takes two bytes to send, and a new inflater to go on from. So a message pays for them by its size. */
const FREE_RUNS = 128;
const BYTES_PER_RUN = 1024;
const WINDOW_BYTES = 32 * 1024;

/** What zlib gives with the option `info`. */
interface Run {
  buffer: Buffer;
  engine: { bytesWritten: number };
}

const runAtOnce = zlib.inflateRawSync as unknown as (input: Buffer, options: object) => Run;
const runAside = promisify(zlib.inflateRaw) as unknown as (input: Buffer, options: object) => Promise<Run>;

/**
 * Inflates one message. zlib stops at a final block, but a message may go on behind it, and refer to what came before
 * (RFC 7692, 7.2.1). So it takes a run for each. One that is too much to handle fails with a RangeError.
 */
export class Inflation {
  private rest: Buffer;
  private readonly maxRuns: number;
  private readonly pieces: Buffer[] = [];
  private sizeBytes = 0;
  private dictionary: Buffer | undefined;

  constructor(
    message: Buffer,
    private readonly maxBytes: number,
  ) {
    this.rest = Buffer.concat([message, TAIL]);
    this.maxRuns = FREE_RUNS + message.length / BYTES_PER_RUN;
  }

  inflate(): Buffer | Promise<Buffer> {
    const limit = Math.min(this.maxBytes, MAX_AT_ONCE_BYTES);
    try {
      while (!this.done && this.rest.length <= MAX_AT_ONCE_BYTES && this.pieces.length < MAX_RUNS_AT_ONCE) {
        this.take(runAtOnce(this.rest, this.optionsFor(limit)));
      }
    } catch (error) {
      if (!(error instanceof RangeError) || limit === this.maxBytes) throw error;
    }
    return this.done ? this.whole() : this.inflateAside();
  }

  private get done(): boolean {
    return this.rest.length <= TAIL.length;
  }

  private async inflateAside(): Promise<Buffer> {
    while (!this.done) {
      const chunkSize = this.dictionary ? WINDOW_BYTES : MAX_AT_ONCE_BYTES;
      this.take(await runAside(this.rest, { ...this.optionsFor(this.maxBytes), chunkSize }));
    }
    return this.whole();
  }

  private optionsFor(limit: number): zlib.ZlibOptions {
    // zlib takes no limit of 0, so `take` checks it too.
    const maxOutputLength = Math.max(1, limit - this.sizeBytes);
    return { finishFlush, info: true, dictionary: this.dictionary, maxOutputLength };
  }

  private take({ buffer, engine }: Run): void {
    if (this.sizeBytes + buffer.length > this.maxBytes || this.pieces.length >= this.maxRuns) {
      throw new RangeError('The message is too large');
    }
    this.sizeBytes += buffer.length;
    this.rest = this.rest.subarray(engine.bytesWritten);
    if (this.done) return void this.pieces.push(buffer);
    // A copy, as a few bytes would keep zlib's whole chunk.
    this.pieces.push(Buffer.from(buffer));
    const recent = buffer.subarray(-WINDOW_BYTES);
    this.dictionary = this.dictionary ? Buffer.concat([this.dictionary, recent]).subarray(-WINDOW_BYTES) : recent;
  }

  private whole(): Buffer {
    return this.pieces.length === 1 ? this.pieces[0] : Buffer.concat(this.pieces);
  }
}
