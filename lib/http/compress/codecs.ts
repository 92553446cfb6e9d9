import type { Transform } from 'node:stream';
import zlib from 'node:zlib';
import type { Encoding } from '../../types/options.js';

/** Each reply; one that is kept, and so worth more work; and a stream. */
type Purpose = 'reply' | 'kept' | 'stream';

interface Codec {
  options: Record<Purpose, object>;
  /** Makes a stream give out all that it has been given. */
  flush: number;
  whole(body: Uint8Array, options: object): Buffer;
  create(options: object): Transform;
}

/** Node 20's types have nothing of zstd. */
const newer = zlib as unknown as { zstdCompressSync: Codec['whole']; createZstdCompress: Codec['create'] };
const constants = zlib.constants as unknown as Record<string, number>;

const brotli = (quality: number, windowBits: number): object => ({
  params: { [constants.BROTLI_PARAM_QUALITY]: quality, [constants.BROTLI_PARAM_LGWIN]: windowBits },
});
/** A client need not keep a window of more than 8 MB (RFC 9659). */
const zstd = (level: number, windowBits: number): object => ({
  params: { [constants.ZSTD_c_compressionLevel]: level, [constants.ZSTD_c_windowLog]: windowBits },
});

export const CODECS: Record<Encoding, Codec> = {
  gzip: {
    options: { reply: {}, kept: { level: 9 }, stream: {} },
    flush: constants.Z_SYNC_FLUSH,
    whole: zlib.gzipSync,
    create: zlib.createGzip,
  },
  br: {
    options: { reply: brotli(4, 18), kept: brotli(7, 22), stream: brotli(4, 18) },
    flush: constants.BROTLI_OPERATION_FLUSH,
    whole: zlib.brotliCompressSync,
    create: zlib.createBrotliCompress,
  },
  zstd: {
    options: { reply: zstd(3, 18), kept: zstd(9, 22), stream: zstd(3, 18) },
    flush: constants.ZSTD_e_flush,
    whole: newer.zstdCompressSync,
    create: newer.createZstdCompress,
  },
};

/** Up to this size, the trip to another thread would add much to the work, which is about a millisecond at most. */
export const MAX_AT_ONCE_BYTES = 32 * 1024;
/** What one trip to libuv's pool takes or gives. Its queue then has all bodies, and other work, take turns. */
export const PIECE_BYTES = 64 * 1024;
/** Each body that has begun holds an encoder, which can take megabytes. */
const MAX_BEGUN_OF_A_SIZE = 2;

/** `more` are further options for the encoder. */
export function compressAtOnce(encoding: Encoding, body: Uint8Array, more?: object): Buffer {
  const { whole, options } = CODECS[encoding];
  // Less than 4 KiB comes from Buffer's pool, and most results fit that.
  return whole(body, { ...options.reply, ...more, chunkSize: 4000 });
}

/** Writes all but the last piece, which it returns. `onWritten` follows each. */
export function writePieces(stream: Transform, bytes: Uint8Array, onWritten?: () => void): Uint8Array {
  for (; bytes.length > PIECE_BYTES; bytes = bytes.subarray(PIECE_BYTES)) {
    stream.write(bytes.subarray(0, PIECE_BYTES), onWritten);
  }
  return bytes;
}

export interface LargeBody {
  purpose: 'reply' | 'kept';
  /** Roughly. */
  sizeBytes: number;
  /** Is called when its turn has come. */
  read(): Uint8Array;
  /** Once this is true, the work stops and rejects. */
  isUnwanted?(): boolean;
  /** Further options for the encoder. */
  more?: object;
}

/** By purpose and power of two, so that a body waits only for those that take about as long as it does. */
const queues = new Map<string, { begun: number; waiting: (() => void)[] }>();

/** Compresses on libuv's pool. */
export async function compressAside(encoding: Encoding, body: LargeBody): Promise<Buffer> {
  const key = `${body.purpose} ${Math.clz32(body.sizeBytes)}`;
  const queue = queues.get(key) ?? { begun: 0, waiting: [] };
  queues.set(key, queue);
  if (queue.begun < MAX_BEGUN_OF_A_SIZE) queue.begun++;
  else await new Promise<void>((resolve) => queue.waiting.push(resolve));
  try {
    if (body.isUnwanted?.()) throw new Error('Nobody waits for the body');
    const bytes = body.read();
    const { create, options } = CODECS[encoding];
    const stream = create({ ...options[body.purpose], ...body.more, chunkSize: PIECE_BYTES });
    stream.end(writePieces(stream, bytes, () => body.isUnwanted?.() && stream.destroy()));
    return Buffer.concat((await stream.toArray()) as Buffer[]);
  } finally {
    const next = queue.waiting.shift();
    if (next) next();
    else queue.begun--;
  }
}
