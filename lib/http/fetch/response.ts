// What `new Response()` gives in a fetch app's worker, if the body is text or bytes and nothing is unusual.
import { Readable } from 'node:stream';
import type { Chunk } from '../../bridge/outbound.js';
import { HEADER_NAME, ReplyHead } from '../reply-head.js';
import { OK, PREPARE, type Prepared } from '../reply.js';
import { withTrueCoding } from '../response.js';
import { isIntegerIn } from '../../values.js';
import { completeStandIn, RealHeaders, RealResponse } from './stand-in.js';

type Pairs = readonly [name: string, value: string][];

export const TEXT_TYPE = 'text/plain;charset=UTF-8';
/** A value that Headers would take as it is. */
const CLEAN_VALUE = /^(?:[!-~](?:[ -~]*[!-~])?)?$/;
const NO_HEADERS: Pairs = [];
const TEXT_HEAD = new ReplyHead(200, { 'content-type': TEXT_TYPE });

/** The bodies behind the streams that stand-ins have given out. Middleware often wraps one in a new Response. */
const sources = new WeakMap<object, Chunk>();

function unreadSource(stream: ReadableStream): Chunk | undefined {
  return stream.locked || Readable.isDisturbed(stream as unknown as Readable) ? undefined : sources.get(stream);
}

/** A copy, as the app may go on to change its own. */
function toPairs(headers: ResponseInit['headers']): Pairs {
  if (headers === undefined) return NO_HEADERS;
  if (headers instanceof RealHeaders) return [...headers];
  if (headers !== null && Object.getPrototypeOf(headers) === Object.prototype && !(Symbol.iterator in headers)) {
    const pairs = Object.entries(headers);
    const clean = pairs.every(
      ([name, value]) => typeof value === 'string' && HEADER_NAME.test(name) && CLEAN_VALUE.test(value),
    );
    if (clean) return pairs as [string, string][];
  }
  return [...new RealHeaders(headers)];
}

export class LightResponse {
  readonly #chunk: Chunk | undefined;
  readonly #status: number;
  readonly #pairs: Pairs;
  /** The Content-Type, unless the headers have one. */
  readonly #type: string | undefined;
  /** The stream that this was made from, if it was. */
  #stream: ReadableStream | undefined;
  #headers: Headers | undefined;
  #real: Response | undefined;
  #sent = false;

  private constructor(chunk: Chunk | undefined, status: number, pairs: Pairs, type: string | undefined) {
    this.#chunk = chunk;
    this.#status = status;
    this.#pairs = pairs;
    this.#type = type;
  }

  /** Undefined if it takes a real Response to honour these arguments, or to refuse them. `type` is that of text. */
  static from(body: unknown, init: ResponseInit | undefined | null, type: string): LightResponse | undefined {
    let chunk: Chunk | undefined;
    if (typeof body === 'string') chunk = body;
    else if (body instanceof Uint8Array) chunk = Buffer.from(body);
    else if (body instanceof ReadableStream) chunk = unreadSource(body);
    if (chunk === undefined && body !== undefined && body !== null) return undefined;
    let status = 200;
    let pairs = NO_HEADERS;
    if (init !== undefined) {
      if (typeof init !== 'object' || init === null || (init.statusText !== undefined && init.statusText !== '')) {
        return undefined;
      }
      if (init.status !== undefined) status = init.status;
      if (!isIntegerIn(status, 200, 599)) return undefined;
      if (chunk !== undefined && (status === 204 || status === 205 || status === 304)) return undefined;
      pairs = toPairs(init.headers);
    }
    const response = new LightResponse(chunk, status, pairs, typeof body === 'string' ? type : undefined);
    if (chunk !== undefined && body instanceof ReadableStream) response.#stream = body;
    return response;
  }

  /** The real one is there for the body. The headers stay here, and it is told the one that bears on the body. */
  static realOf(self: LightResponse): Response {
    const { headers } = self;
    if (!self.#real) {
      self.#real = new RealResponse(self.#stream ?? self.#chunk, { status: self.#status, headers });
      if (self.#chunk !== undefined) sources.set(self.#real.body as ReadableStream, self.#chunk);
    }
    const type = headers.get('content-type');
    if (type === null) self.#real.headers.delete('content-type');
    else self.#real.headers.set('content-type', type);
    if (self.#sent && self.#real.body?.locked === false) void self.#real.arrayBuffer();
    return self.#real;
  }

  get status(): number {
    return this.#status;
  }

  get ok(): boolean {
    return this.#status < 300;
  }

  get statusText(): string {
    return '';
  }

  get headers(): Headers {
    if (this.#headers) return this.#headers;
    const headers = new RealHeaders();
    for (const [name, value] of this.#pairs) headers.append(name, value);
    if (this.#type !== undefined && !headers.has('content-type')) headers.set('content-type', this.#type);
    return (this.#headers = headers);
  }

  get body(): ReadableStream | null {
    return this.#chunk === undefined ? null : LightResponse.realOf(this).body;
  }

  get bodyUsed(): boolean {
    return this.#sent || (this.#whole ? false : LightResponse.realOf(this).bodyUsed);
  }

  clone(): Response | LightResponse {
    const { status, headers } = this;
    if (this.#whole) return new LightResponse(this.#chunk, status, [...headers], undefined);
    return new RealResponse(LightResponse.realOf(this).clone().body, { status, headers });
  }

  /** Undefined leaves it to the code for real ones. */
  [PREPARE](): Prepared | undefined {
    if (!this.#whole) return undefined;
    this.#sent = this.#chunk !== undefined;
    return withTrueCoding(this.#head(), this.#chunk);
  }

  /** Nothing has touched the body. */
  get #whole(): boolean {
    const stream = this.#real ? this.#real.body : this.#stream;
    return !this.#sent && (!stream || unreadSource(stream) !== undefined);
  }

  #head(): ReplyHead {
    if (this.#headers) return new ReplyHead(this.#status, this.#headers);
    if (this.#status === 200 && this.#pairs === NO_HEADERS) {
      if (this.#type === TEXT_TYPE) return TEXT_HEAD;
      if (this.#type === undefined) return OK;
    }
    const head = new ReplyHead(this.#status);
    for (const [name, value] of this.#pairs) head.add(name, value);
    if (!head.typed) head.add('content-type', this.#type);
    return head;
  }
}

completeStandIn(LightResponse.prototype, new RealResponse(), LightResponse.realOf);
