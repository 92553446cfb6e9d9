import type { X509Certificate } from 'node:crypto';
import { inspect } from 'node:util';
import { NO_PEER, PEER_BYTES as peerBytes, peerAddress } from '../bridge/peer.js';
import { peerCertificate } from '../tls/peer.js';
import type { RequestHead } from '../types/app.js';

export type Params = Record<string, string>;
export interface HasSignal {
  readonly signal: AbortSignal;
}

// V8 folds a module's own constants into the code, and loads an import each time.
const PEER_BYTES = peerBytes;
const CR = 0x0d;
const SLASH = 0x2f;
const COLON = 0x3a;

function methodOf(text: string, length: number): string {
  // A literal needs no copy, and compares by identity.
  if (length === 3 && text.charCodeAt(PEER_BYTES) === 0x47 && text.startsWith('ET', PEER_BYTES + 1)) return 'GET';
  return text.slice(PEER_BYTES, PEER_BYTES + length);
}

function pathOf(url: string): string {
  const query = url.indexOf('?');
  const path = query < 0 ? url : url.slice(0, query);
  if (path.charCodeAt(0) === SLASH || path.length < 2) return path;
  const start = path.indexOf('/', path.indexOf('//') + 2);
  return start < 0 ? '/' : path.slice(start);
}

function firstField({ method, url }: Head): number {
  return PEER_BYTES + method.length + url.length + '  HTTP/1.1\r\n'.length;
}

/** Not `trim`, which also takes U+00A0, a byte that a value may end in. */
export function trimmedSlice(text: string, from: number, to: number): string {
  while (from < to && text.charCodeAt(from) <= 0x20) from++;
  while (to > from && text.charCodeAt(to - 1) <= 0x20) to--;
  return text.slice(from, to);
}

function joined(name: string, earlier: string | undefined, value: string): string {
  return earlier === undefined ? value : earlier + (name === 'cookie' ? '; ' : ', ') + value;
}

/**
 * A request's head, kept as the one string that came from the loop: the peer, then the bytes that the client sent,
 * which the loop has checked, then any client certificate, in hex and with a bare LF. Parts are cut out when they are asked for.
 */
export class Head implements RequestHead {
  readonly method: string;
  readonly url: string;
  readonly path: string;
  readonly #text: string;
  readonly #end: number;
  readonly #certificateEnd: number;
  readonly #owner: HasSignal;
  #params: Params | undefined;
  #query: URLSearchParams | undefined;
  #headers: Record<string, string | undefined> | undefined;

  constructor(text: string, methodLength: number, urlLength: number, headLength: number, owner: HasSignal) {
    const urlStart = PEER_BYTES + methodLength + 1;
    this.method = methodOf(text, methodLength);
    this.url = text.slice(urlStart, urlStart + urlLength);
    this.path = pathOf(this.url);
    this.#text = text;
    const end = (this.#certificateEnd = PEER_BYTES + headLength);
    this.#end = text.charCodeAt(end - 2) === CR ? end : text.lastIndexOf('\n', end - 2) + 1;
    this.#owner = owner;
  }

  /** The head as Latin-1 text, for a stage. */
  static pack(head: Head): string {
    const text = head.#text.slice(0, head.#certificateEnd);
    return head.#params ? text + encodeURIComponent(JSON.stringify(head.#params)) : text;
  }

  static unpack(packed: string, owner: HasSignal): Head {
    const methodEnd = packed.indexOf(' ', PEER_BYTES);
    const urlEnd = packed.indexOf(' ', methodEnd + 1);
    const end = packed.lastIndexOf('\n') + 1;
    const head = new Head(packed, methodEnd - PEER_BYTES, urlEnd - methodEnd - 1, end - PEER_BYTES, owner);
    if (end < packed.length) head.#params = JSON.parse(decodeURIComponent(packed.slice(end))) as Params;
    return head;
  }

  /** What a stage sees outside an HTTP request. */
  static blank(owner: HasSignal, peer = NO_PEER): Head {
    return Head.unpack(`${peer.slice(0, PEER_BYTES)}  HTTP/1.1\r\n\r\n`, owner);
  }

  /** The peer and the head, and perhaps more after them. */
  static textOf(head: Head): string {
    return head.#text;
  }

  static ownerOf(head: Head): HasSignal {
    return head.#owner;
  }

  static setParams(head: Head, params: Params): void {
    head.#params = params;
  }

  get params(): Params {
    return (this.#params ??= {});
  }

  get query(): URLSearchParams {
    if (this.#query) return this.#query;
    const start = this.url.indexOf('?');
    // Some clients leave UTF-8 unescaped.
    const text = start < 0 ? '' : Buffer.from(this.url.slice(start), 'latin1').toString();
    return (this.#query = new URLSearchParams(text));
  }

  get headers(): Record<string, string | undefined> {
    if (this.#headers) return this.#headers;
    const headers = Object.create(null) as Record<string, string | undefined>;
    const text = this.#text;
    for (let at = firstField(this); at < this.#end - 2;) {
      const colon = text.indexOf(':', at);
      const end = text.indexOf('\r', colon);
      const name = text.slice(at, colon).toLowerCase();
      headers[name] = joined(name, headers[name], trimmedSlice(text, colon + 1, end));
      at = end + 2;
    }
    return (this.#headers = headers);
  }

  header(name: string): string | undefined {
    const wanted = name.toLowerCase();
    if (this.#headers || wanted.includes(':')) return this.headers[wanted];
    const text = this.#text;
    let value: string | undefined;
    for (let at = firstField(this); at < this.#end - 2;) {
      const end = text.indexOf('\r', at);
      const colon = at + wanted.length;
      if (colon < end && text.charCodeAt(colon) === COLON && text.slice(at, colon).toLowerCase() === wanted) {
        value = joined(wanted, value, trimmedSlice(text, colon + 1, end));
      }
      at = end + 2;
    }
    return value;
  }

  get remoteAddress(): string {
    return peerAddress(this.#text);
  }

  get clientCertificate(): X509Certificate | undefined {
    return peerCertificate(this.#text.slice(this.#end, this.#certificateEnd - 1));
  }

  get signal(): AbortSignal {
    return this.#owner.signal;
  }

  [inspect.custom](): object {
    const { method, url, params, headers, remoteAddress } = this;
    return { method, url, params, headers, remoteAddress };
  }
}
