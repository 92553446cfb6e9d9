import { codedError } from '../errors.js';
import type { HttpRequest } from '../types/app.js';
import type { BodyReader } from './body.js';
import { type HasSignal, Head } from './head.js';

/** A string holds ASCII. */
export type Body = string | Buffer | BodyReader;

const utf8 = new TextDecoder();

export function bodyUsed(why: string): Error {
  return codedError('ERR_BODY_USED', `The request's body cannot be read: ${why}`);
}

function parseJson<T>(text: string): T {
  try {
    return JSON.parse(text) as T;
  } catch (cause) {
    throw codedError('ERR_BAD_JSON', `The request's body is not JSON: ${(cause as Error).message}`, {
      status: 400,
      cause,
    });
  }
}

async function collect(reader: BodyReader): Promise<Buffer> {
  const pieces: Buffer[] = [];
  for await (const piece of reader.pieces()) pieces.push(piece);
  return pieces.length === 1 ? pieces[0] : Buffer.concat(pieces);
}

async function* onePiece(bytes: Buffer): AsyncGenerator<Buffer, void> {
  if (bytes.length > 0) yield bytes;
}

export class Request extends Head implements HttpRequest {
  readonly #body: Body;
  #use: 'none' | 'whole' | 'pieces' = 'none';
  #collected: Promise<Buffer> | undefined;

  constructor(text: string, method: number, url: number, head: number, owner: HasSignal, body: Body) {
    super(text, method, url, head, owner);
    this.#body = body;
  }

  bytes(): Promise<Buffer> {
    if (this.#use === 'pieces') return Promise.reject(bodyUsed('req.body has been iterated'));
    this.#use = 'whole';
    const body = this.#body;
    if (typeof body === 'string') return Promise.resolve(Buffer.from(body, 'latin1'));
    return Buffer.isBuffer(body) ? Promise.resolve(body) : (this.#collected ??= collect(body));
  }

  text(): Promise<string> {
    const ascii = Request.#ascii(this);
    return ascii === undefined ? this.bytes().then((bytes) => utf8.decode(bytes)) : Promise.resolve(ascii);
  }

  async json<T = unknown>(): Promise<T> {
    return parseJson<T>(Request.#ascii(this) ?? (await this.text()));
  }

  get body(): AsyncIterable<Buffer> {
    return { [Symbol.asyncIterator]: () => Request.#pieces(this) };
  }

  // These are static, since a private method would cost each request a mark of its class.

  static #ascii(request: Request): string | undefined {
    if (typeof request.#body !== 'string' || request.#use === 'pieces') return undefined;
    request.#use = 'whole';
    return request.#body;
  }

  static #pieces(request: Request): AsyncIterator<Buffer> {
    if (request.#use !== 'none') throw bodyUsed('it has been read already');
    request.#use = 'pieces';
    const body = request.#body;
    if (typeof body === 'string') return onePiece(Buffer.from(body, 'latin1'));
    return Buffer.isBuffer(body) ? onePiece(body) : body.pieces();
  }
}
