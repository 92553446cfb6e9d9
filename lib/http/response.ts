// A Response as a reply: Node's own, or another library's.
import { BodyType } from '../bridge/layout.js';
import type { Chunk } from '../bridge/outbound.js';
import { invalidReply } from '../errors.js';
import { isChunk, isIntegerIn, isObject } from '../values.js';
import { couldBeCoded, isDecodedByFetch } from './content-coding.js';
import type { Prepared } from './reply.js';
import { ReplyHead } from './reply-head.js';

const CODING = /^content-encoding: (.*)\r\n/gim;
/** What fetch() has decoded from another server may be beyond Latin-1. The usual phrase then stands in. */
const PHRASE = /^[\t\x20-\x7e\x80-\xff]+$/;

/** The coding that fetch() has undone, by the body that it gave. It leaves the headers that describe the coding. */
const undone = new WeakMap<object, string>();

/** Lets the body of a reply to fetch() be recognised in another Response. */
export function noteFetched(response: Response): Response {
  const coding = response.headers.get('content-encoding');
  if (coding !== null && response.body && isDecodedByFetch(coding)) undone.set(response.body, coding);
  return response;
}

/** By its members: every library has a class of its own, and the first mention of Node's loads all of fetch. */
export function isResponse(value: object): value is Response {
  const { arrayBuffer, headers, status } = value as Partial<Response>;
  return typeof arrayBuffer === 'function' && typeof status === 'number' && isObject(headers) && 'get' in headers;
}

function headOf({ status, statusText, headers }: Response): ReplyHead {
  const head = new ReplyHead(status);
  if (statusText && PHRASE.test(statusText)) head.setPhrase(statusText);
  // Some libraries join the cookies as they iterate. node-fetch keeps them apart only in `raw`.
  const { raw } = headers as { raw?: () => Record<string, string[]> };
  for (const [name, value] of headers) if (name.toLowerCase() !== 'set-cookie') head.add(name, value);
  const cookies = headers.getSetCookie?.() ?? raw?.call(headers)['set-cookie'] ?? headers.get('set-cookie');
  head.add('set-cookie', cookies ?? undefined);
  return head;
}

async function* whole(response: Response): AsyncGenerator<Uint8Array> {
  yield new Uint8Array(await response.arrayBuffer());
}

function bodyOf(response: Response): Prepared['body'] {
  const body: unknown = response.body;
  if (body === null) return undefined;
  if (isChunk(body)) return body;
  return isObject(body) && Symbol.asyncIterator in body ? (body as AsyncIterable<unknown>) : whole(response);
}

function dropCoding(head: ReplyHead): void {
  head.text = head.text.replace(CODING, '');
  head.length = -1;
}

/**
 * An app that passes on what it has fetched copies a Content-Encoding that no longer holds. The header goes, with
 * the length, if the body cannot be what it says: so no reply changes that a client could have read.
 */
export function withTrueCoding(head: ReplyHead, body: Prepared['body']): Prepared {
  const reply: Prepared = { head, type: BodyType.None, body };
  // A part of a coded body can begin with anything.
  if (body === undefined || head.status === 206 || head.text.search(CODING) < 0) return reply;
  const coding = Array.from(head.text.matchAll(CODING), ([, value]) => value).join(', ');
  const amendHead = (first: Chunk): void => {
    if (!couldBeCoded(coding, first)) dropCoding(head);
  };
  if (isChunk(body)) amendHead(body);
  else if (undone.get(body) === coding) dropCoding(head);
  else reply.amendHead = amendHead;
  return reply;
}

export function fromResponse(response: Response): Prepared {
  const { status, headers } = response;
  if (!isIntegerIn(status, 200, 599)) throw invalidReply(`A Response with the status ${String(status)} cannot be sent`);
  if (response.bodyUsed || response.body?.locked) throw invalidReply("The Response's body has been read already");
  const head = headOf(response);
  if (response.url && isDecodedByFetch(headers.get('content-encoding') ?? '')) dropCoding(head);
  return withTrueCoding(head, bodyOf(response));
}
