// What can be told of a body from its Content-Type and its Content-Encoding.
import type * as Zlib from 'node:zlib';
import type { Chunk } from '../bridge/outbound.js';

const SAMPLE_BYTES = 256;
const COMPRESSIBLE =
  /^(text\/|[^;]*[/+-](json|jsonl|ndjson|json-seq|xml|yaml|javascript|wasm|ttf|otf|bmp|icon|urlencoded)\s*(;|$))/i;

export const isCompressible = (contentType: string): boolean => COMPRESSIBLE.test(contentType);

/** For the codings that fetch() undoes on every version of Node. */
export function isDecodedByFetch(codings: string): boolean {
  return codings.split(',').every((coding) => /^((x-)?gzip|deflate|br)$/i.test(coding.trim()));
}

/** Whether a decoder gets through the start of a body. */
function decodes(decode: (zlib: typeof Zlib, limit: { maxOutputLength: number }) => unknown): boolean {
  try {
    // eslint-disable-next-line @typescript-eslint/no-require-imports -- loading it would slow every worker's start
    decode(require('node:zlib') as typeof Zlib, { maxOutputLength: 16 * SAMPLE_BYTES });
    return true;
  } catch (error) {
    // The sample ended in the middle, or had more to give.
    return /^(Z_BUF_ERROR|ERR_BUFFER_TOO_LARGE)$/.test((error as { code: string }).code);
  }
}

/** False only if no body with these codings begins with `start`. */
export function couldBeCoded(codings: string, start: Chunk): boolean {
  const sample =
    typeof start === 'string' ? Buffer.from(start.slice(0, SAMPLE_BYTES)) : start.subarray(0, SAMPLE_BYTES);
  const beginsWith = (...magic: number[]): boolean => magic.every((byte, at) => (sample[at] ?? byte) === byte);
  switch (codings.split(',').at(-1)?.trim().toLowerCase()) {
    case 'gzip':
    case 'x-gzip':
      return beginsWith(0x1f, 0x8b);
    case 'zstd':
      // Or with a frame to skip: RFC 8878, 3.1.2.
      return beginsWith(0x28, 0xb5, 0x2f, 0xfd) || beginsWith(0x50 | (sample[0] & 0xf), 0x2a, 0x4d, 0x18);
    case 'deflate':
      // Clients also take it without its wrapper.
      return (
        decodes((zlib, limit) => zlib.inflateSync(sample, limit)) ||
        decodes((zlib, limit) => zlib.inflateRawSync(sample, limit))
      );
    case 'br':
      return decodes((zlib, limit) => zlib.brotliDecompressSync(sample, limit));
    default:
      return true;
  }
}
