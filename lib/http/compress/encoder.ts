import type { Transform } from 'node:stream';
import type { Chunk } from '../../bridge/outbound.js';
import type { Encoding } from '../../types/options.js';
import { CODECS, PIECE_BYTES, writePieces } from './codecs.js';
import { EventGzip } from './event-gzip.js';
import { paddingOptions, StreamPadding } from './padding.js';

interface Outlet {
  /** False means "wait for `resume`". */
  write(bytes: Buffer): boolean;
  end(failed: boolean): void;
  /** After the encoder's `write` has returned false. */
  onRoom(): void;
}

export interface StreamKind {
  encoding: Encoding;
  /** Its encoding is then gzip. */
  isEventStream: boolean;
  isPadded: boolean;
}

function createStream({ encoding, isEventStream, isPadded }: StreamKind): Transform {
  if (isEventStream) return new EventGzip();
  const { create, options, flush } = CODECS[encoding];
  return create({ ...options.stream, ...(isPadded && paddingOptions(encoding)), flush, chunkSize: PIECE_BYTES });
}

/**
 * Compresses a stream. Every batch is flushed, so nothing waits for what may never come. A batch is
 * what was written during the one before it, so a fast source has large ones, and a slow one each piece by itself.
 */
export class Encoder {
  private readonly stream: Transform;
  private batch: Uint8Array[] = [];
  private batchBytes = 0;
  private busy = false;
  private ending = false;

  constructor(
    kind: StreamKind,
    private readonly outlet: Outlet,
  ) {
    const padding = kind.isPadded ? new StreamPadding(kind.encoding) : undefined;
    this.stream = createStream(kind)
      .on('data', (bytes: Buffer) => outlet.write(padding?.pass(bytes) ?? bytes) || this.stream.pause())
      .on('end', () => {
        const last = padding?.end();
        if (last) outlet.write(last);
        outlet.end(false);
      })
      .on('error', () => outlet.end(true));
  }

  write(chunk: Chunk): boolean {
    // A copy, as the writer may use its bytes again.
    const bytes = Buffer.from(chunk);
    this.batch.push(bytes);
    this.batchBytes += bytes.length;
    // Not at once, so that the pieces of one event, or of one turn, are flushed together.
    if (!this.busy) process.nextTick(this.next);
    this.busy = true;
    return this.batchBytes < PIECE_BYTES;
  }

  end(): void {
    this.ending = true;
    if (!this.busy) this.next();
  }

  resume(): void {
    this.stream.resume();
  }

  destroy(): void {
    this.stream.destroy();
  }

  private readonly next = (): void => {
    const { batch, batchBytes, stream } = this;
    if (stream.destroyed || stream.writableEnded) return;
    const bytes = writePieces(stream, batch.length === 1 ? batch[0] : Buffer.concat(batch));
    this.batch = [];
    this.batchBytes = 0;
    this.busy = batchBytes > 0;
    if (this.ending) return void stream.end(bytes);
    if (this.busy) stream.write(bytes, this.next);
    if (batchBytes >= PIECE_BYTES) this.outlet.onRoom();
  };
}
