import { codedError } from '../../errors.js';
import type { BodyReader } from './body.js';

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

/** The ways to read a body: whole, as often as wanted, or once in pieces. */
export class RequestBody {
  private use: 'none' | 'whole' | 'pieces' = 'none';
  private collected: Promise<Buffer> | undefined;

  constructor(private readonly body: Body) {}

  get empty(): boolean {
    return this.body === '';
  }

  bytes(): Promise<Buffer> {
    if (this.use === 'pieces') return Promise.reject(bodyUsed('req.body has been iterated'));
    this.use = 'whole';
    const { body } = this;
    if (typeof body === 'string') return Promise.resolve(Buffer.from(body, 'latin1'));
    return Buffer.isBuffer(body) ? Promise.resolve(body) : (this.collected ??= collect(body));
  }

  text(): Promise<string> {
    const ascii = this.ascii();
    return ascii === undefined ? this.bytes().then((bytes) => utf8.decode(bytes)) : Promise.resolve(ascii);
  }

  async json<T>(): Promise<T> {
    return parseJson<T>(this.ascii() ?? (await this.text()));
  }

  pieces(): AsyncIterator<Buffer> {
    if (this.use !== 'none') throw bodyUsed('it has been read already');
    this.use = 'pieces';
    const { body } = this;
    if (typeof body === 'string') return onePiece(Buffer.from(body, 'latin1'));
    return Buffer.isBuffer(body) ? onePiece(body) : body.pieces();
  }

  private ascii(): string | undefined {
    if (typeof this.body !== 'string' || this.use === 'pieces') return undefined;
    this.use = 'whole';
    return this.body;
  }
}
