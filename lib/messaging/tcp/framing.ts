import type { LoopManifest, NativeFraming } from '../../bridge/engine.js';
import type { Chunk } from '../../bridge/outbound.js';
import { codedError } from '../../errors.js';
import { checkMembers, invalidApp } from '../../runtime/check-app.js';
import type { TcpHandlers } from '../../types/app.js';
import { describe, isChunk, isObject } from '../../values.js';

const MAX_DELIMITER_BYTES = 16;
const RAW: NativeFraming = { delimiter: Buffer.alloc(0), dropsCr: false, prefixBytes: 0, littleEndian: false };

function nativeFraming(framing: unknown): NativeFraming {
  if (framing === undefined || framing === 'raw' || typeof framing === 'function') return RAW;
  if (framing === 'line') return { ...RAW, delimiter: Buffer.from('\n'), dropsCr: true };
  if (isObject(framing)) {
    const { delimiter, lengthPrefix, endian = 'big' } = framing;
    checkMembers(framing, 'tcp.framing.', [], delimiter === undefined ? ['lengthPrefix', 'endian'] : ['delimiter']);
    const bytes = isChunk(delimiter) ? Buffer.from(delimiter) : RAW.delimiter;
    if (bytes.length > 0 && bytes.length <= MAX_DELIMITER_BYTES) return { ...RAW, delimiter: bytes };
    if ((lengthPrefix === 1 || lengthPrefix === 2 || lengthPrefix === 4) && (endian === 'big' || endian === 'little')) {
      return { ...RAW, prefixBytes: lengthPrefix, littleEndian: endian === 'little' };
    }
  }
  throw invalidApp(
    `The app's tcp.framing must be 'raw', 'line', a function, { delimiter } of 1 to ${MAX_DELIMITER_BYTES} bytes, ` +
      `or { lengthPrefix: 1 | 2 | 4, endian: 'big' | 'little' }, not ${describe(framing)}`,
  );
}

/** Checks an app's `tcp`, and returns what the loop needs to know of it. */
export function prepareTcp(tcp: TcpHandlers): NonNullable<LoopManifest['tcp']> {
  checkMembers(tcp, 'tcp.', ['open', 'message', 'end', 'drain', 'close'], ['framing', 'stateless', 'busy']);
  if (!tcp.message) throw invalidApp("The app's tcp needs a message function");
  if (tcp.busy !== undefined && !isChunk(tcp.busy)) throw invalidApp("The app's tcp.busy must be a string or bytes");
  // A framing function's half message lives in the worker, so the connection has to stay.
  return { ...nativeFraming(tcp.framing), stateless: tcp.stateless === true && typeof tcp.framing !== 'function' };
}

/** Frames what is sent. */
export class Framer {
  /** Set when the delimiter can be added to a string. */
  private readonly ending: string | undefined;

  constructor(private readonly framing: NativeFraming) {
    if (framing.delimiter.every((byte) => byte < 0x80)) this.ending = Buffer.from(framing.delimiter).toString();
  }

  /** The length prefix, as Latin-1. */
  prefix(data: Chunk): string {
    const { prefixBytes, littleEndian } = this.framing;
    if (prefixBytes === 0) return '';
    const length = Buffer.byteLength(data);
    if (length >= 256 ** prefixBytes) {
      throw codedError('ERR_FRAME_TOO_LARGE', `${length} bytes do not fit a length prefix of ${prefixBytes}`);
    }
    let prefix = '';
    for (let i = 0; i < prefixBytes; i++) {
      const byte = String.fromCharCode((length >>> (8 * i)) & 0xff);
      prefix = littleEndian ? prefix + byte : byte + prefix;
    }
    return prefix;
  }

  /** The data with its delimiter. */
  body(data: Chunk): Chunk {
    if (this.ending === '') return data;
    if (typeof data === 'string' && this.ending !== undefined) return data + this.ending;
    return Buffer.concat([typeof data === 'string' ? Buffer.from(data) : data, this.framing.delimiter]);
  }
}
