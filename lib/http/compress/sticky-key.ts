import type { Chunk } from '../../bridge/outbound.js';

/** As in native/codec/sticky_key.h. */
const OPENING_BYTES = 16 * 1024;

/** The ways in which a body issues the key of `sticky: 'query:NAME'`, as native/codec/sticky_key.cc reads them. */
export function keyPatterns(name: string): RegExp[] {
  const literal = name.replace(/\W/g, '\\$&');
  const inUrl = `${literal}=[^&#"'\\\\<> \\r\\n]+[&#"'\\\\<> \\r\\n]`;
  return [`"${literal}":"[^"]+"`, `\\?${inUrl}`, `&${inUrl}`].map((source) => new RegExp(source));
}

/** Finds the key in a body before that is compressed, after which the loop could not. */
export class KeySearch {
  /** Undefined once the search is over. */
  private opening: string | undefined = '';

  constructor(private readonly patterns: RegExp[]) {}

  /** Takes each piece of the body. Returns the text that issues the key, once. */
  find(piece: Chunk): string | undefined {
    if (this.opening === undefined) return undefined;
    const start = typeof piece === 'string' ? piece.slice(0, OPENING_BYTES) : piece.subarray(0, OPENING_BYTES);
    const opening = this.opening + Buffer.from(start).toString('latin1', 0, OPENING_BYTES - this.opening.length);
    const found = this.patterns.map((pattern) => pattern.exec(opening)?.[0]).find(Boolean);
    this.opening = found || opening.length === OPENING_BYTES ? undefined : opening;
    return found;
  }
}
