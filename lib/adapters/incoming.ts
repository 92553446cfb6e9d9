// What both adapters need of a request, beyond its public members.
import { PEER_BYTES } from '../bridge/peer.js';
import type { Exchange } from '../http/exchange.js';
import { Head, trimmedSlice } from '../http/head.js';
import type { HttpRequest } from '../types/app.js';

export function exchangeOf(request: HttpRequest): Exchange {
  return Head.ownerOf(request as unknown as Head) as Exchange;
}

/** The peer, then the head as the client sent it. */
export function textOf(request: HttpRequest): string {
  return Head.textOf(request as unknown as Head);
}

/** Names and values in turn, in the client's order and case. */
export function rawHeaders(text: string): string[] {
  const raw: string[] = [];
  for (let at = text.indexOf('\n', PEER_BYTES) + 1; text[at] !== '\r';) {
    const colon = text.indexOf(':', at);
    const end = text.indexOf('\r', colon);
    raw.push(text.slice(at, colon), trimmedSlice(text, colon + 1, end));
    at = end + 2;
  }
  return raw;
}

async function* again(request: HttpRequest): AsyncGenerator<Buffer, void> {
  const bytes = await request.bytes();
  if (bytes.length > 0) yield bytes;
}

/** The body, also if `before` has read it whole. */
export function piecesOf(request: HttpRequest): AsyncIterator<Buffer> {
  try {
    return request.body[Symbol.asyncIterator]();
  } catch {
    return again(request);
  }
}
