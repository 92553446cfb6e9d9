// Turns a request of the loop's into the bytes that node:http would have read from its client.
import { exchangeOf, hasBody, headOf, piecesOf, wholeBodyOf } from '../../http/incoming.js';
import type { HttpRequest } from '../../types/app.js';
import type { Input } from '../shortcut.js';

/** Most are cut up by the shortcut, and never become a Buffer. */
class Message implements Input {
  readonly inputBytes: number;

  constructor(
    private readonly head: string,
    private readonly body: string | Buffer,
  ) {
    this.inputBytes = head.length + body.length;
  }

  inputText(mostBytes: number): string {
    return this.head.slice(0, mostBytes);
  }

  takeInput(from = 0): Buffer {
    const body = typeof this.body === 'string' ? Buffer.from(this.body, 'latin1') : this.body;
    return from === this.head.length ? body : Buffer.concat([Buffer.from(this.head, 'latin1'), body]);
  }
}

export const inputOfText = (text: string): Input => new Message(text, '');

/** The rest of a body that has not come with its head. */
export class LateBody {
  private readonly pieces: AsyncIterator<Buffer>;

  constructor(
    private readonly request: HttpRequest,
    private readonly chunked: boolean,
  ) {
    this.pieces = piecesOf(request);
  }

  async next(): Promise<{ bytes: Buffer; last: boolean }> {
    const { done, value } = (await this.pieces.next()) as { done: boolean; value: Buffer };
    const text = (each: string): Buffer => Buffer.from(this.chunked ? each : '', 'latin1');
    if (done) return { bytes: text(`0\r\n${exchangeOf(this.request).trailers ?? ''}\r\n`), last: true };
    const bytes = this.chunked ? Buffer.concat([text(`${value.length.toString(16)}\r\n`), value, text('\r\n')]) : value;
    return { bytes, last: false };
  }
}

/** A request over HTTP/2 becomes one of HTTP/1.1. */
export function spell(request: HttpRequest, overHttp2: boolean): { input: Input; late: LateBody | undefined } {
  let head = headOf(request);
  if (overHttp2) head = head.replace(' HTTP/2.0\r\n', ' HTTP/1.1\r\n');
  if (!hasBody(request)) return { input: inputOfText(head), late: undefined };
  const sized = request.header('content-length') !== undefined;
  const whole = sized ? wholeBodyOf(request) : undefined;
  if (whole !== undefined) return { input: new Message(head, whole), late: undefined };
  if (overHttp2 && !sized) head = `${head.slice(0, -2)}transfer-encoding: chunked\r\n\r\n`;
  return { input: inputOfText(head), late: new LateBody(request, !sized) };
}
