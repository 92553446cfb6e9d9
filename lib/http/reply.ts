// Checks what a handler returns, and brings it to one form.
import { Readable } from 'node:stream';
import { BodyType } from '../bridge/layout.js';
import type { Chunk } from '../bridge/outbound.js';
import { invalidReply } from '../errors.js';
import type { ReplyHeaders, ReplyObject } from '../types/app.js';
import { describe, isChunk, isIntegerIn, isObject } from '../values.js';
import { type Directory, toPath } from './file-target.js';
import { ReplyHead } from './reply-head.js';
import { fromResponse, isResponse } from './response.js';

export interface Prepared {
  head: ReplyHead;
  /** A BodyType: the Content-Type that the loop adds. */
  type: number;
  /** Undefined when the app gave none. */
  body: Chunk | AsyncIterable<unknown> | undefined;
  file?: string | Directory;
  /** Sees the first piece of a stream, and may change the head, which waits for that. */
  amendHead?(first: Chunk): void;
  /** Gives whole lines, once the body has ended. That is then a stream. */
  trailers?(): Promise<string>;
}

export function fileReply(head: ReplyHead, file: string | Directory): Prepared {
  return { head, type: BodyType.None, body: undefined, file };
}

/** For replies without a status or headers. It is never changed. */
export const OK = new ReplyHead(200);

export const UPGRADE_REQUIRED = {
  status: 426,
  headers: { Upgrade: 'websocket', 'Sec-WebSocket-Version': '13' },
  body: 'This server speaks WebSocket, version 13',
};

/** What a handler returns once it has taken the exchange over. */
export const TAKEN = Symbol('taken');
/** A method by which a stand-in for a Response gives its parts, if it can. */
export const PREPARE = Symbol('prepare');

function toJson(value: unknown): string {
  let text: string | undefined;
  try {
    text = JSON.stringify(value);
  } catch (cause) {
    throw invalidReply(`A reply's json cannot be written as JSON: ${(cause as Error).message}`, cause);
  }
  if (text === undefined) throw invalidReply(`A reply's json cannot be ${describe(value)}`);
  return text;
}

function fromFile(head: ReplyHead, { file, body, json }: ReplyObject): Prepared {
  if ((body ?? json) !== undefined) throw invalidReply('A reply with a file has neither body nor json');
  const path = toPath(file);
  if (!path) throw invalidReply(`A reply's file is a path or a file URL, not ${describe(file)}`);
  return fileReply(head, path);
}

function withTrailers({ trailers, ...rest }: ReplyObject): Prepared {
  const reply = fromObject(rest);
  if (trailers === undefined) return reply;
  if (reply.file) throw invalidReply('A reply with a file has no trailers');
  const linesOf = (given: ReplyHeaders | undefined): string => new ReplyHead(200, given).text;
  // Those that are known are checked while a mistake can still be answered.
  const known = typeof trailers === 'function' ? '' : linesOf(trailers);
  // HTTP/1.1 has them only after chunks.
  reply.head.length = -1;
  const { body = '' } = reply;
  return {
    ...reply,
    body: isChunk(body) ? Readable.from([body]) : body,
    trailers: async () => (typeof trailers === 'function' ? linesOf(await trailers()) : known),
  };
}

function fromObject(reply: ReplyObject): Prepared {
  let hasJson = false;
  for (const key in reply) {
    if (key === 'json') hasJson = true;
    else if (key !== 'status' && key !== 'headers' && key !== 'body' && key !== 'file') {
      if (key === 'trailers') return withTrailers(reply);
      throw invalidReply(`A reply has no key ${describe(key)}. To send data, return { json: … }`);
    }
  }
  const { status = 200, headers, body } = reply;
  if (!isIntegerIn(status, 200, 599)) throw invalidReply(`A reply's status is 200 to 599, not ${describe(status)}`);
  const head = status === 200 && headers === undefined ? OK : new ReplyHead(status, headers);
  if (reply.file !== undefined || ('file' in reply && body === undefined && !hasJson)) return fromFile(head, reply);
  if (body === undefined || body === null) {
    if (!hasJson) return { head, type: BodyType.None, body: undefined };
    return { head, type: head.typed ? BodyType.None : BodyType.Json, body: toJson(reply.json) };
  }
  if (reply.json !== undefined) throw invalidReply('A reply has either body or json, not both');
  if (!isChunk(body) && !(typeof body === 'object' && Symbol.asyncIterator in body)) {
    throw invalidReply(
      `A body is a string, bytes or a stream, not ${describe(body)}. To send data, return { json: … }`,
    );
  }
  return { head, type: head.typed ? BodyType.None : typeof body === 'string' ? BodyType.Text : BodyType.Binary, body };
}

function fromAny(reply: unknown): Prepared {
  if (typeof reply === 'string') return { head: OK, type: BodyType.Text, body: reply };
  if (reply instanceof Uint8Array) return { head: OK, type: BodyType.Binary, body: reply };
  if (isObject(reply)) {
    const prototype: unknown = Object.getPrototypeOf(reply);
    if (prototype === Object.prototype || prototype === null) return fromObject(reply);
    const prepared = (reply as { [PREPARE]?(): Prepared | undefined })[PREPARE]?.();
    if (prepared) return prepared;
    if (isResponse(reply)) return fromResponse(reply);
  }
  if (reply === undefined) throw invalidReply('The handler returned no reply');
  const advice = isObject(reply) && Symbol.asyncIterator in reply ? 'a stream, return { body' : 'data, return { json';
  throw invalidReply(`${describe(reply)} is not a reply. To send ${advice}: … }`);
}

export function prepareReply(reply: unknown): Prepared {
  try {
    return fromAny(reply);
  } catch (error) {
    // Nobody else will close what the stream holds, or hear its error.
    const body = isObject(reply) && !(reply instanceof Readable) ? reply.body : reply;
    if (body instanceof Readable) body.on('error', () => {}).destroy();
    throw error;
  }
}
