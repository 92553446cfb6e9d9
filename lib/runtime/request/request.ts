import type { X509Certificate } from 'node:crypto';
import { inspect } from 'node:util';
import { Flag } from '../../bridge/layout.js';
import { NO_PEER, PEER_BYTES, peerAddress } from '../../bridge/peer.js';
import { peerCertificate } from '../tls/peer.js';
import type { HttpRequest } from '../../types/app.js';
import {
  BLANK,
  byName,
  certificateOf,
  type Fields,
  headIn,
  methodOf,
  oneField,
  pathOf,
  queryOf,
  rawFields,
  rawTrailers,
  urlOf,
  versionOf,
} from './head.js';
import { type Body, RequestBody } from './request-body.js';

export type Params = Record<string, string>;
export interface HasSignal {
  readonly signal: AbortSignal;
  /** Whole lines. */
  readonly trailers?: string;
}

// V8 folds a module's own constants into the code, and loads an import each time.
const { Get, Bare } = Flag;

/**
 * A request, kept as the one string that came from the loop. Parts are cut out when they are asked for.
 *
 * It has no base class and no private methods, with which V8 takes much longer to make one.
 */
export class Request implements HttpRequest {
  readonly method: string;
  readonly url: string;
  readonly path: string;
  readonly #text: string;
  readonly #end: number;
  readonly #owner: HasSignal;
  #body: Body | RequestBody;
  #params: Params | undefined;
  #query: URLSearchParams | undefined;
  #headers: Fields | undefined;

  /** `flags` are those of the record. They only save work. */
  constructor(text: string, url: string, bodyAt: number, flags: number, owner: HasSignal, body: Body) {
    // A literal needs no copy, and compares by identity.
    this.method = flags & Get ? 'GET' : methodOf(text);
    this.url = url;
    this.path = flags & Bare ? url : pathOf(text);
    this.#text = text;
    this.#end = bodyAt;
    this.#owner = owner;
    this.#body = body;
  }

  /** The head as Latin-1 text, for a stage. */
  static pack(head: Request): string {
    const text = head.#text.slice(0, head.#end);
    return head.#params ? text + encodeURIComponent(JSON.stringify(head.#params)) : text;
  }

  static unpack(packed: string, owner: HasSignal): Request {
    const end = packed.lastIndexOf('\n') + 1;
    const head = new StageView(packed, urlOf(packed), end, 0, owner, '');
    if (end < packed.length) head.#params = JSON.parse(decodeURIComponent(packed.slice(end))) as Params;
    return head;
  }

  /** What a stage sees outside an HTTP request. */
  static blank(owner: HasSignal, peer = NO_PEER): Request {
    return Request.unpack(peer.slice(0, PEER_BYTES) + BLANK, owner);
  }

  /** What lib/runtime/request/head.ts reads. It starts with the peer, and may go on behind the head. */
  static textOf(head: Request): string {
    return head.#text;
  }

  static ownerOf(head: Request): HasSignal {
    return head.#owner;
  }

  /** Over HTTP/2, no header need say so. */
  static hasBody(request: Request): boolean {
    const body = request.#body;
    return body instanceof RequestBody ? !body.empty : body !== '';
  }

  /** As the client sent it. */
  static headOf(request: Request): string {
    return headIn(request.#text, request.#end);
  }

  /** Undefined unless all of it has come with the head, and nobody has read it. */
  static wholeBodyOf(request: Request): string | Buffer | undefined {
    const body = request.#body;
    return typeof body === 'string' || Buffer.isBuffer(body) ? body : undefined;
  }

  static setParams(head: Request, params: Params): void {
    head.#params = params;
  }

  static #bodyOf(request: Request): RequestBody {
    const body = request.#body;
    return body instanceof RequestBody ? body : (request.#body = new RequestBody(body));
  }

  get params(): Params {
    return (this.#params ??= {});
  }

  get query(): URLSearchParams {
    return (this.#query ??= queryOf(this.url));
  }

  get headers(): Fields {
    return (this.#headers ??= byName(rawFields(this.#text)));
  }

  header(name: string): string | undefined {
    return this.#headers ? this.#headers[name.toLowerCase()] : oneField(this.#text, name);
  }

  get httpVersion(): HttpRequest['httpVersion'] {
    const version = versionOf(this.#text);
    // RFC 9110, 2.5: a later 1.x is taken for the latest that is known.
    return version === '1.0' || version === '2.0' ? version : '1.1';
  }

  get trailers(): Fields {
    return byName(rawTrailers(this.#owner.trailers ?? ''));
  }

  get remoteAddress(): string {
    return peerAddress(this.#text);
  }

  get clientCertificate(): X509Certificate | undefined {
    return peerCertificate(certificateOf(this.#text));
  }

  get signal(): AbortSignal {
    return this.#owner.signal;
  }

  bytes(): Promise<Buffer> {
    return Request.#bodyOf(this).bytes();
  }

  text(): Promise<string> {
    return Request.#bodyOf(this).text();
  }

  json<T = unknown>(): Promise<T> {
    return Request.#bodyOf(this).json<T>();
  }

  get body(): AsyncIterable<Buffer> {
    return { [Symbol.asyncIterator]: () => Request.#bodyOf(this).pieces() };
  }

  [inspect.custom](): object {
    const { method, url, params, headers, remoteAddress } = this;
    return { method, url, params, headers, remoteAddress };
  }
}

/** A stage sees only the head. */
class StageView extends Request {}
for (const name of ['bytes', 'text', 'json', 'body', 'trailers']) {
  Object.defineProperty(StageView.prototype, name, { value: undefined, writable: true });
}
