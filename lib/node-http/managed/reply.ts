// Turns the bytes that node:http writes for one request into a reply of the loop's, which frames it anew.
import { STATUS_CODES } from 'node:http';
import { BodyType, Flag, Kind } from '../../bridge/layout.js';
import { LARGE_BYTES, MAX_PIECE } from '../../bridge/outbound.js';
import type { Exchange, ReplySource } from '../../http/exchange.js';
import { ReplyHead } from '../../http/reply-head.js';

const STATUS_AT = 'HTTP/1.1 '.length;
const PHRASE_AT = 'HTTP/1.1 200 '.length;
const KEEP_ALIVE = 'Connection: keep-alive\r';
const LENGTH = /^\s*\d{1,15}\s*$/;
const INTERIM = /^HTTP\/1\.1 (?!101)1\d\d [^\r\n]*\r\n(?:[^\r\n:]+: [^\r\n]*\r\n)*\r\n$/;
const TRAILER = /^[\w!#$%&'*+.^`|~-]+:[^\r\n]*\r\n$/;
const LINE_FEED = 10;

/** `open` is a body that only the end of the response marks, and `raw` bytes that are no reply of Node's. */
type State = 'head' | 'sized' | 'chunked' | 'trailers' | 'open' | 'raw' | 'over';

interface Parsed {
  text: string;
  head: ReplyHead;
  chunked: boolean;
}

/** Within the second of their Date, replies often have the same head. Nothing changes one once it is parsed. */
let last: Parsed | undefined;

function parseHead(text: string): Parsed {
  if (text === last?.text) return last;
  const head = new ReplyHead(Number(text.slice(STATUS_AT, STATUS_AT + 3)));
  let chunked = false;
  if (!text.startsWith('HTTP/1.1 200 OK\r')) head.setPhrase(text.slice(PHRASE_AT, text.indexOf('\r')));
  for (let at = text.indexOf('\n') + 1, end; at < text.length - 2; at = end + 2) {
    end = text.indexOf('\r', at);
    // Node adds it to nearly every reply, and the loop writes its own.
    if (text.startsWith(KEEP_ALIVE, at)) continue;
    const colon = text.indexOf(':', at);
    const name = text.slice(at, colon);
    const value = text.slice(colon + 2, end);
    const framing = name.length === 14 || name.length === 17 ? name.toLowerCase() : '';
    if (framing === 'transfer-encoding') chunked = /\bchunked\b/i.test(value);
    else if (framing !== 'content-length') head.add(name, value);
    // Node sends any text as a length. Without it, the loop frames the body by itself.
    else if (LENGTH.test(value)) head.length = Number(value);
  }
  if (chunked) head.length = -1;
  return (last = { text, head, chunked });
}

export class Reply {
  /** The client does not keep up, and `onRoom` will follow. */
  full = false;
  private state: State = 'head';
  /** Of a sized body, or of a chunk. */
  private leftBytes = 0;
  /** As much as has come of the head, of a chunk's line, or of the trailers. */
  private text = '';
  private trailers = '';

  constructor(
    private readonly exchange: Exchange,
    private readonly source: ReplySource,
    private readonly headOnly: boolean,
  ) {}

  /** Nothing has been sent, but for interim replies. */
  get unbegun(): boolean {
    return this.state === 'head';
  }

  get midHead(): boolean {
    return this.text !== '';
  }

  get over(): boolean {
    return this.state === 'over';
  }

  /** Unless the bytes are `lasting`, their memory is used again when this returns. Throws for a head that cannot be sent. */
  write(bytes: Buffer, lasting: boolean): void {
    let at = 0;
    while (at < bytes.length && this.state !== 'over') {
      if (this.state === 'head') at = this.readHead(bytes, at, lasting);
      else if (this.state === 'raw') return this.writeRaw(bytes);
      else if (this.leftBytes > 0) at = this.readBody(bytes, at, lasting);
      else if (this.state !== 'sized') at = this.readLine(bytes, at);
      // The client would take any excess for the start of the next reply.
      else return;
    }
  }

  /** Sends what an HTTP/1 connection carries as it is, and makes that its last reply. `status` is for the log. */
  writeRaw(bytes: Buffer, status = 500): void {
    const stated = /^HTTP\/1\.\d ([2-5]\d\d)$/.exec(bytes.toString('latin1', 0, 12));
    const { exchange } = this;
    this.state = 'raw';
    for (let at = 0; at === 0 || at < bytes.length; at += MAX_PIECE) {
      exchange.link.out.output(
        exchange,
        Kind.Raw,
        Number(stated?.[1] ?? status),
        '',
        bytes.subarray(at, at + MAX_PIECE),
      );
    }
  }

  /** Node has no more to write. A reply that is not whole is cut off in a way that the client can tell. */
  end(failed = false): void {
    const whole = !failed && (this.state === 'open' || (this.state === 'sized' && this.leftBytes === 0));
    if (whole) this.exchange.end();
    else if (this.state !== 'over') this.exchange.hangUp();
    this.state = 'over';
  }

  /** Answers in the program's place, if nothing has been sent. */
  answer(status: number): void {
    if (!this.unbegun) return this.end(true);
    this.state = 'over';
    this.exchange.send(new ReplyHead(status), BodyType.Text, STATUS_CODES[status] as string);
  }

  /** The exchange is somebody else's to end, and what Node writes from now on is dropped. */
  release(): void {
    this.state = 'over';
  }

  private readHead(bytes: Buffer, from: number, lasting: boolean): number {
    const before = this.text.length;
    const found = before === 0 ? bytes.indexOf('\r\n\r\n', from, 'latin1') : -1;
    const text = this.text + bytes.toString('latin1', from, found < 0 ? bytes.length : found + 4);
    const size = found < 0 ? text.indexOf('\r\n\r\n') + 4 : text.length;
    this.text = size < 4 ? text : '';
    if (size < 4) return bytes.length;
    const at = from + size - before;
    const { exchange } = this;
    const { head, chunked } = parseHead(text.slice(0, size));
    const { status } = head;
    if (status < 200 && INTERIM.test(text.slice(0, size))) {
      exchange.sendInterim(`${head.text}\r\n`);
      return at;
    }
    const bodyless = this.headOnly || status < 200 || status === 204 || status === 304;
    this.leftBytes = bodyless || chunked ? 0 : head.length < 0 ? Infinity : head.length;
    // Most replies are one piece, which goes with its head as one record. But the loop must not close the connection
    // before the program has ended its reply.
    const isWhole = !chunked && !this.headOnly && this.leftBytes <= bytes.length - at;
    if (isWhole && (head.flags & Flag.Hangup) === 0) {
      const body = bytes.subarray(at, at + this.leftBytes);
      this.state = 'over';
      // The exchange copies a small one at once.
      exchange.send(head, BodyType.None, lasting || body.length < LARGE_BYTES ? body : Buffer.from(body));
    } else {
      this.state = chunked && !bodyless ? 'chunked' : this.leftBytes === Infinity ? 'open' : 'sized';
      exchange.begin(head, BodyType.None, head.length, this.source);
    }
    return at;
  }

  private readBody(bytes: Buffer, at: number, lasting: boolean): number {
    const piece = bytes.subarray(at, at + Math.min(this.leftBytes, bytes.length));
    this.leftBytes -= piece.length;
    this.full = !this.exchange.write(lasting ? piece : Buffer.from(piece));
    return at + piece.length;
  }

  private readLine(bytes: Buffer, at: number): number {
    let end = at;
    while (end < bytes.length && bytes[end] !== LINE_FEED) this.text += String.fromCharCode(bytes[end++]);
    if (end === bytes.length) return end;
    const line = `${this.text}\n`;
    this.text = '';
    if (this.state === 'trailers') this.onTrailer(line);
    else if (line !== '\r\n') this.onChunkSize(parseInt(line, 16));
    return end + 1;
  }

  private onChunkSize(sizeBytes: number): void {
    if (sizeBytes > 0) this.leftBytes = sizeBytes;
    else if (sizeBytes === 0) this.state = 'trailers';
    else this.end(true);
  }

  private onTrailer(line: string): void {
    if (TRAILER.test(line)) return void (this.trailers += line);
    if (line !== '\r\n') return this.end(true);
    this.state = 'over';
    // The exchange now waits for room by itself, and tells nobody.
    this.full = false;
    this.exchange.end(false, this.trailers);
  }
}
