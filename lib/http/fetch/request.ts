// The Request that a fetch app gets.
import { HEADER_NAME } from '../reply-head.js';
import { rawFields } from '../../runtime/request/head.js';
import type { HttpRequest } from '../../types/app.js';
import { hasBody, piecesOf, textOf } from '../incoming.js';
import { REAL } from './saved-globals.js';
import { completeStandIn, RealHeaders, RealRequest, unusable } from './stand-in.js';

function realHeaders(request: HttpRequest): Headers {
  const headers = new RealHeaders();
  const raw = rawFields(textOf(request));
  for (let at = 0; at < raw.length; at += 2) headers.append(raw[at], raw[at + 1]);
  return headers;
}

function takesBody(request: HttpRequest): boolean {
  if (request.method === 'GET' || request.method === 'HEAD') return false;
  return hasBody(request) || request.header('content-length') !== undefined;
}

/** It reads only when it is read. */
function bodyStream(request: HttpRequest): ReadableStream<Uint8Array> {
  let pieces: AsyncIterator<Buffer> | undefined;
  const pull = async (controller: ReadableStreamDefaultController<Uint8Array>): Promise<void> => {
    const result = await (pieces ??= piecesOf(request)).next();
    if (result.done) return controller.close();
    // A copy, as a reader may transfer the memory, which a small Buffer shares with others.
    controller.enqueue(new Uint8Array(result.value));
  };
  return new ReadableStream({ pull, cancel: () => void pieces?.return?.() }, { highWaterMark: 0 });
}

/** `used` says that the body has been read already. */
export function realRequest(request: HttpRequest, url: string, headers = realHeaders(request), used = false): Request {
  const { method, signal } = request;
  const body = takesBody(request) ? (used ? new Uint8Array() : bodyStream(request)) : null;
  // A Request cannot be made with these, as a browser must not send them.
  const forbidden = /^(TRACE|TRACK|CONNECT)$/i.test(method);
  const real = new RealRequest(url, { method: forbidden ? 'POST' : method, headers, body, signal, duplex: 'half' });
  if (forbidden) Object.defineProperty(real, 'method', { value: method });
  if (used) void real.arrayBuffer();
  return real;
}

class LightHeaders {
  readonly #request: HttpRequest;
  #real: Headers | undefined;

  constructor(request: HttpRequest) {
    this.#request = request;
  }

  static realOf(self: LightHeaders): Headers {
    return (self.#real ??= realHeaders(self.#request));
  }

  static moveTo(self: LightHeaders, real: Headers): void {
    self.#real = real;
  }

  get(name: string): string | null {
    if (this.#real || typeof name !== 'string' || !HEADER_NAME.test(name)) return LightHeaders.realOf(this).get(name);
    return this.#request.header(name) ?? null;
  }

  has(name: string): boolean {
    return this.get(name) !== null;
  }
}

function parseJson(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch (error) {
    // It stays the SyntaxError that apps expect, and answers 400 if they do not catch it.
    throw Object.assign(error as Error, { code: 'ERR_BAD_JSON', status: 400 });
  }
}

export class LightRequest {
  readonly #request: HttpRequest;
  readonly #url: string;
  #headers: LightHeaders | undefined;
  #real: Request | undefined;
  #used = false;

  constructor(request: HttpRequest, url: string) {
    this.#request = request;
    this.#url = url;
  }

  static realOf(self: LightRequest): Request {
    if (self.#real) return self.#real;
    const headers = self.headers;
    self.#real = realRequest(self.#request, self.#url, LightHeaders.realOf(headers), self.#used);
    LightHeaders.moveTo(headers, self.#real.headers);
    return self.#real;
  }

  [REAL](): Request {
    return LightRequest.realOf(this);
  }

  get method(): string {
    return this.#request.method;
  }

  get url(): string {
    return this.#url;
  }

  get headers(): LightHeaders {
    return (this.#headers ??= new LightHeaders(this.#request));
  }

  get signal(): AbortSignal {
    return this.#request.signal;
  }

  get body(): ReadableStream | null {
    return takesBody(this.#request) ? LightRequest.realOf(this).body : null;
  }

  get bodyUsed(): boolean {
    return this.#real?.bodyUsed ?? this.#used;
  }

  text(): Promise<string> {
    if (this.#real) return this.#real.text();
    if (!takesBody(this.#request)) return Promise.resolve('');
    return this.#take() ? this.#request.text() : unusable();
  }

  json(): Promise<unknown> {
    return this.text().then(parseJson);
  }

  async arrayBuffer(): Promise<ArrayBuffer> {
    if (this.#real || !takesBody(this.#request)) return LightRequest.realOf(this).arrayBuffer();
    return this.#take() ? new Uint8Array(await this.#request.bytes()).buffer : unusable();
  }

  #take(): boolean {
    const fresh = !this.#used;
    this.#used = true;
    return fresh;
  }
}

completeStandIn(LightHeaders.prototype, new RealHeaders(), LightHeaders.realOf);
completeStandIn(LightRequest.prototype, new RealRequest('http://localhost/'), LightRequest.realOf);
