// A compressed body is a little shorter where a stranger's text repeats part of a secret (BREACH). Padding that
// decoders skip hides such a difference among larger ones.
import { createHash, randomInt } from 'node:crypto';
import zlib from 'node:zlib';
import type { Encoding } from '../../types/options.js';

const LENGTHS = 128;

interface Format {
  /** For the encoder. */
  options?: object;
  /** Takes the encoder's first bytes. */
  start?(first: Buffer, count: number): Buffer;
  /** Follows its last. */
  end?(count: number): Buffer;
}

const GZIP_HEADER_BYTES = 10;
const GZIP_FLAGS_AT = 3;
const GZIP_HAS_COMMENT = 0x10;

const FORMATS: Record<Encoding, Format> = {
  // A comment in the header, which ends with a zero: RFC 1952, 2.3.
  gzip: {
    start(first, count) {
      const comment = Buffer.alloc(count + 1).fill(' ', 0, count);
      const padded = Buffer.concat([first.subarray(0, GZIP_HEADER_BYTES), comment, first.subarray(GZIP_HEADER_BYTES)]);
      padded[GZIP_FLAGS_AT] |= GZIP_HAS_COMMENT;
      return padded;
    },
  },
  // The encoder stops on a whole byte. Empty blocks of metadata follow, and then the last block: RFC 7932, 9.2.
  br: {
    options: { finishFlush: zlib.constants.BROTLI_OPERATION_FLUSH },
    end: (count) => Buffer.alloc(count + 1, 0x06).fill(0x03, count),
  },
  // A frame to skip: RFC 8878, 3.1.2.
  zstd: { end: (count) => Buffer.concat([Buffer.from([0x50, 0x2a, 0x4d, 0x18, count, 0, 0, 0]), Buffer.alloc(count)]) },
};

/** What the encoder of a body that will be padded needs. */
export const paddingOptions = (encoding: Encoding): object | undefined => FORMATS[encoding].options;

/** By its own hash, so that asking for one body many times gives nothing to average, and HEAD has GET's length. */
export function padBody(encoding: Encoding, bytes: Buffer): Buffer {
  const count = createHash('sha256').update(bytes).digest()[0] % LENGTHS;
  const format = FORMATS[encoding];
  const started = format.start?.(bytes, count) ?? bytes;
  return format.end ? Buffer.concat([started, format.end(count)]) : started;
}

/** Pads a stream, of which nothing is known ahead, at random. */
export class StreamPadding {
  private readonly count = randomInt(LENGTHS);
  private started = false;

  constructor(private readonly encoding: Encoding) {}

  /** Takes each piece that the encoder gives. */
  pass(bytes: Buffer): Buffer {
    if (this.started) return bytes;
    this.started = true;
    return FORMATS[this.encoding].start?.(bytes, this.count) ?? bytes;
  }

  end(): Buffer | undefined {
    return FORMATS[this.encoding].end?.(this.count);
  }
}
