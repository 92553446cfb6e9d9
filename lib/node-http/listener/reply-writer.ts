import { BodyType } from '../../bridge/layout.js';
import { type Chunk, MAX_PIECE } from '../../bridge/outbound.js';
import { codedError } from '../../errors.js';
import type { Exchange, ReplySource } from '../../http/exchange.js';
import { ReplyHead } from '../../http/reply-head.js';

const STATUS_AT = 'HTTP/1.1 '.length;
const PHRASE_AT = 'HTTP/1.1 200 '.length;
const INTERIM = /^HTTP\/1\.1 (?!101)1\d\d [^\r\n]*\r\n(?:[^\r\n:]+: [^\r\n]*\r\n)*\r\n$/;
const KEEP_ALIVE = 'Connection: keep-alive';
const LENGTH = /^\d{1,15}$/;

/**
 * Once it knows the body's length, node:http takes the bytes of a Content-Disposition for UTF-8, which spoils a name
 * in Latin-1. This finds the value as the app gave it, whichever of their forms the headers have.
 */
function givenDisposition(stored: string, given: unknown): string {
  if (!/[^ -~]/.test(stored)) return stored;
  const values = Object.values(given as object).flat(2) as unknown[];
  const all = values.map((value) => (Buffer.isBuffer(value) ? value : Buffer.from(String(value), 'latin1')));
  return all.find((bytes) => bytes.toString() === stored)?.toString('latin1') ?? stored;
}

/** Reads the head that a ServerResponse has made of the `given` headers. */
export function parseHead(text: string, given: unknown): ReplyHead {
  const head = new ReplyHead(Number(text.slice(STATUS_AT, STATUS_AT + 3)));
  if (!text.startsWith('HTTP/1.1 200 OK\r')) head.setPhrase(text.slice(PHRASE_AT, text.indexOf('\r')));
  for (let at = text.indexOf('\n') + 1; at < text.length - 2;) {
    const colon = text.indexOf(':', at);
    const end = text.indexOf('\r', colon);
    // Node adds it to nearly every reply, and the loop writes its own.
    if (end - at === KEEP_ALIVE.length && text.startsWith(KEEP_ALIVE, at)) {
      at = end + 2;
      continue;
    }
    const name = text.slice(at, colon);
    const value = text.slice(colon + 2, end);
    at = end + 2;
    if (name === 'Content-Length' && LENGTH.test(value)) {
      head.length = Number(value);
      continue;
    }
    switch (name.length === 14 || name.length === 19 ? name.toLowerCase() : '') {
      case 'content-length':
        // Node sends any text as a length. Without it, the loop frames the body by itself.
        if (LENGTH.test(value.trim())) head.add(name, value.trim());
        break;
      case 'content-disposition':
        head.add(name, givenDisposition(value, given));
        break;
      default:
        head.add(name, value);
    }
  }
  return head;
}

/** The checked head of an interim reply. node:http leaves some of its headers unchecked. */
export function parseInterim(text: string): ReplyHead {
  if (INTERIM.test(text)) return parseHead(text, {});
  throw codedError('ERR_INVALID_HEADER', 'Before its reply, the app has written what is no interim reply');
}

/** Whether this is how node:http writes an interim reply to its socket. */
export function isInterim(data: Chunk, encoding: unknown): data is string {
  return encoding === 'ascii' && typeof data === 'string' && data.startsWith('HTTP/1.1 1') && data.endsWith('\r\n\r\n');
}

/** Sends what a ServerResponse writes, and holds it to the length that it has stated. */
export class ReplyWriter {
  /** `waiting`: nothing has gone to the loop. */
  state: 'waiting' | 'streaming' | 'ended' = 'waiting';
  /** What the stated length still allows. */
  private leftBytes: number;

  constructor(
    private readonly exchange: Exchange,
    private readonly source: ReplySource,
    readonly head: ReplyHead,
    private readonly headOnly: boolean,
  ) {
    this.leftBytes = this.bodyless ? 0 : this.head.length < 0 ? Infinity : this.head.length;
  }

  /** False means "wait for `onRoom`". */
  write(chunk: Chunk): boolean {
    if (this.state === 'ended') return true;
    const sizeBytes = this.leftBytes === Infinity ? 0 : Buffer.byteLength(chunk);
    if (this.state === 'waiting') {
      // Most replies are one piece, which goes with its head as one record.
      if (sizeBytes === this.leftBytes && sizeBytes <= MAX_PIECE && !this.headOnly) {
        this.state = 'ended';
        this.exchange.send(this.head, BodyType.None, chunk);
        return true;
      }
      this.state = 'streaming';
      this.exchange.begin(this.head, BodyType.None, this.head.length, this.source);
    }
    // The client would take any excess for the start of the next reply.
    const allowed = sizeBytes > this.leftBytes ? Buffer.from(chunk).subarray(0, this.leftBytes) : chunk;
    this.leftBytes -= Math.min(sizeBytes, this.leftBytes);
    return allowed.length === 0 || this.exchange.write(allowed);
  }

  /** A reply that is shorter than it said is cut off, as the client would wait for ever. */
  end(trailers = ''): void {
    if (this.state === 'waiting') this.write('');
    const unsized = this.leftBytes === Infinity;
    if (this.state === 'streaming') this.exchange.end(this.leftBytes > 0 && !unsized, unsized ? trailers : '');
    this.state = 'ended';
  }

  private get bodyless(): boolean {
    const { status } = this.head;
    return this.headOnly || status < 200 || status === 204 || status === 304;
  }
}
