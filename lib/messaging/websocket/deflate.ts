// permessage-deflate (RFC 7692), without context takeover either way, so a connection keeps no state between messages.
import { isUtf8 } from 'node:buffer';
import zlib from 'node:zlib';
import type { Chunk } from '../../bridge/outbound.js';
import { finishFlush, Inflation, TAIL } from './inflation.js';

const BAD_DATA = 1007;
const TOO_LARGE = 1009;
/** `send` cannot wait for another thread, so a message past this gets the fastest level. */
const MAX_THOROUGH_BYTES = 32 * 1024;
const PARAMETER =
  /^(?:(?:server|client)_no_context_takeover|client_max_window_bits|(?:server|client)_max_window_bits=(?:[89]|1[0-5]))$/;

/** A message, or the code to close with. */
export type Inflated = string | Buffer | number;

/** The extension with one size of window. All connections that have agreed on that share it. */
export class Deflate {
  /** The line of the 101. */
  readonly header: string;

  constructor(
    private readonly minBytes: number,
    private readonly frameBytes: number,
    private readonly windowBits: number | undefined,
  ) {
    const limit = windowBits === undefined ? '' : `; server_max_window_bits=${windowBits}`;
    const agreed = `permessage-deflate; server_no_context_takeover; client_no_context_takeover${limit}`;
    this.header = `Sec-WebSocket-Extensions: ${agreed}\r\n`;
  }

  /** Undefined if the message is better sent as it is. */
  deflate(message: Chunk): Buffer | undefined {
    const sizeBytes = Buffer.byteLength(message);
    if (sizeBytes < this.minBytes) return undefined;
    const level = sizeBytes > MAX_THOROUGH_BYTES ? 1 : 6;
    const bytes = zlib.deflateRawSync(message, { level, windowBits: this.windowBits, finishFlush });
    return bytes.length - TAIL.length < sizeBytes ? bytes.subarray(0, -TAIL.length) : undefined;
  }

  inflate(bytes: Buffer, text: boolean): Inflated | Promise<Inflated> {
    const onWhole = (whole: Buffer): Inflated => (!text ? whole : isUtf8(whole) ? whole.toString() : BAD_DATA);
    const onError = (error: unknown): number => (error instanceof RangeError ? TOO_LARGE : BAD_DATA);
    try {
      const whole = new Inflation(bytes, this.frameBytes).inflate();
      return whole instanceof Promise ? whole.then(onWhole, onError) : onWhole(whole);
    } catch (error) {
      return onError(error);
    }
  }
}

/** From a request's Sec-WebSocket-Extensions to the first offer in it that can be accepted. */
export type Negotiate = (offers: string) => Deflate | undefined;

export function negotiator(minBytes: number, frameBytes: number): Negotiate {
  const byWindow = new Map<number | undefined, Deflate>();
  return (offers) => {
    // Quotes may stand round a number. Any other quoted text is no parameter of ours, and may hold commas.
    for (const offer of offers.replace(/"(?:(\d+)|(?:[^"\\]|\\.)*)"/g, '$1').split(',')) {
      const [name, ...parameters] = offer.split(';').map((part) => part.split('=').map((word) => word.trim()));
      const values = new Map(parameters.map(([key, value]) => [key, value]));
      if (name.join('=') !== 'permessage-deflate' || values.size < parameters.length) continue;
      if (!parameters.every((each) => PARAMETER.test(each.join('=')))) continue;
      const windowBits = Number(values.get('server_max_window_bits')) || undefined;
      // zlib cannot keep to a window of 256 bytes.
      if (windowBits === 8) continue;
      if (!byWindow.has(windowBits)) byWindow.set(windowBits, new Deflate(minBytes, frameBytes, windowBits));
      return byWindow.get(windowBits);
    }
    return undefined;
  };
}
