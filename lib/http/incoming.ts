// What both adapters need of a request, beyond its public members.
import type { Exchange } from './exchange.js';
import { Request } from '../runtime/request/request.js';
import type { HttpRequest } from '../types/app.js';

export function exchangeOf(request: HttpRequest): Exchange {
  return Request.ownerOf(request as Request) as Exchange;
}

/** What lib/runtime/request/head.ts reads. */
export function textOf(request: HttpRequest): string {
  return Request.textOf(request as Request);
}

export function hasBody(request: HttpRequest): boolean {
  return Request.hasBody(request as Request);
}

export const headOf = (request: HttpRequest): string => Request.headOf(request as Request);
export const wholeBodyOf = (request: HttpRequest): string | Buffer | undefined =>
  Request.wholeBodyOf(request as Request);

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
