import type { Transform } from 'node:stream';
import zlib from 'node:zlib';
import type { Encoding } from '../types/options.js';

/** Each reply; one that is kept, and so worth more work; a stream; and one that stays open, and so must be small. */
export type Purpose = 'reply' | 'kept' | 'stream' | 'events';

interface Codec {
  /** Of a precompressed file. */
  extension: string;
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
    extension: '.gz',
    options: { reply: {}, kept: { level: 9 }, stream: {}, events: { windowBits: 12, memLevel: 4 } },
    flush: constants.Z_SYNC_FLUSH,
    whole: zlib.gzipSync,
    create: zlib.createGzip,
  },
  br: {
    extension: '.br',
    options: { reply: brotli(4, 18), kept: brotli(7, 22), stream: brotli(4, 18), events: brotli(2, 12) },
    flush: constants.BROTLI_OPERATION_FLUSH,
    whole: zlib.brotliCompressSync,
    create: zlib.createBrotliCompress,
  },
  zstd: {
    extension: '.zst',
    options: { reply: zstd(3, 18), kept: zstd(9, 22), stream: zstd(3, 18), events: zstd(1, 12) },
    flush: constants.ZSTD_e_flush,
    whole: newer.zstdCompressSync,
    create: newer.createZstdCompress,
  },
};

/** Up to this size, the trip to another thread would add much to the work, which is about a millisecond at most. */
export const MAX_AT_ONCE_BYTES = 32 * 1024;
/** libuv's pool has four threads, and files and name look-ups need them too. */
const MAX_ASIDE = 2;
/** Each piece of output is a trip to the pool. */
export const PIECE_BYTES = 64 * 1024;

export function compressAtOnce(encoding: Encoding, body: Uint8Array): Buffer {
  const { whole, options } = CODECS[encoding];
  // Less than 4 KiB comes from Buffer's pool, and most results fit that.
  return whole(body, { ...options.reply, chunkSize: 4000 });
}

let aside = 0;
const waiting: (() => void)[] = [];

/** Compresses on libuv's pool. `read` is called when its turn has come, and may give nothing to leave it at that. */
export async function compressAside(
  encoding: Encoding,
  purpose: Purpose,
  read: () => Uint8Array | undefined | Promise<Uint8Array>,
): Promise<Buffer> {
  if (aside < MAX_ASIDE) aside++;
  else await new Promise<void>((resolve) => waiting.push(resolve));
  try {
    const body = await read();
    if (!body) return Buffer.alloc(0);
    const { create, options } = CODECS[encoding];
    const stream = create({ ...options[purpose], chunkSize: PIECE_BYTES }).end(body);
    return Buffer.concat((await stream.toArray()) as Buffer[]);
  } finally {
    const next = waiting.shift();
    if (next) next();
    else aside--;
  }
}
