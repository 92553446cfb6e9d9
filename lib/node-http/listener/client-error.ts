// The `clientError` event. Its listener answers in the loop's place, with bytes that the loop sends as they are.
import { STATUS_CODES } from 'node:http';
import { BodyType, Kind } from '../../bridge/layout.js';
import { MAX_PIECE } from '../../bridge/outbound.js';
import type { Exchange } from '../../http/exchange.js';
import { ReplyHead } from '../../http/reply-head.js';
import { report } from '../../report.js';
import { type Client, PATIENCE_MS, type RawSink } from './client.js';
import { parserError } from './node-internals.js';

const NOTHING = Buffer.alloc(0);

function parseError(code: string, reason: string, rawPacket: Buffer = NOTHING): Error {
  return Object.assign(new Error(`Parse Error: ${reason}`), { code, reason, bytesParsed: rawPacket.length, rawPacket });
}

const timedOut = (): Error => Object.assign(new Error('Request timeout'), { code: 'ERR_HTTP_REQUEST_TIMEOUT' });

/** node:http's error for a head that the loop refuses with this status. Undefined if Node finds no fault with it. */
export function headError(status: number, bytes: Buffer): Error | undefined {
  if (status === 408) return timedOut();
  return status === 414 || status === 431
    ? parseError('HPE_HEADER_OVERFLOW', 'Header overflow', bytes)
    : parserError(bytes);
}

/** Likewise for the error of a body's reader. */
export function bodyError(error: unknown): Error | undefined {
  switch ((error as NodeJS.ErrnoException).code) {
    case 'ERR_BAD_BODY':
      return parseError('HPE_INVALID_CHUNK_SIZE', 'Invalid chunked body');
    case 'ERR_BODY_TIMEOUT':
      return timedOut();
    case 'ERR_CLIENT_GONE':
      return parserError(NOTHING);
    default:
      return undefined;
  }
}

/** The reply that the loop would have given. */
export function answer(exchange: Exchange, status: number): void {
  exchange.send(new ReplyHead(status), BodyType.Text, STATUS_CODES[status] as string);
}

/** False if nobody listens, or the listener throws. */
export function emitClientError({ socket }: Client, error: Error): boolean {
  try {
    return socket.server.emit('clientError', error, socket);
  } catch (thrown) {
    report("the app's clientError listener failed:", thrown);
    return false;
  }
}

class RawReply implements RawSink {
  private written = false;

  constructor(
    private readonly exchange: Exchange,
    private readonly status: number,
  ) {}

  write(bytes: Uint8Array): void {
    const { exchange } = this;
    if (!exchange.open) return;
    const stated = /^HTTP\/1\.\d ([2-5]\d\d)$/.exec(Buffer.from(bytes.subarray(0, 12)).toString('latin1'));
    const status = stated ? Number(stated[1]) : this.status;
    for (let at = 0; at === 0 || at < bytes.length; at += MAX_PIECE) {
      exchange.link.out.output(exchange, Kind.Raw, status, '', bytes.subarray(at, at + MAX_PIECE));
    }
    this.written = true;
  }

  close(): void {
    // So that the loop counts and logs the request.
    if (!this.written) this.write(NOTHING);
    this.exchange.hangUp();
  }

  /** For a listener that has not closed the socket. */
  giveUp(): void {
    if (!this.written && this.exchange.open) answer(this.exchange, this.status);
    else this.exchange.hangUp();
  }
}

/**
 * Lets the app answer a request that the loop would refuse with `status`. The event waits for the connection's earlier
 * replies, which use the same socket. Without an `exchange`, it is too late for an answer.
 */
export function raise(client: Client, error: Error, status: number, exchange: Exchange | undefined): void {
  const reply = exchange && new RawReply(exchange, status);
  const timer = setTimeout(() => reply?.giveUp(), PATIENCE_MS).unref();
  exchange?.watch(() => exchange.hangUp());
  client.whenIdle(() => {
    const close = (): void => {
      clearTimeout(timer);
      reply?.close();
    };
    if (client.socket.destroyed) return close();
    client.raw = { write: (bytes) => reply?.write(bytes), close };
    if (emitClientError(client, error)) return;
    reply?.giveUp();
    client.destroy();
  });
}
