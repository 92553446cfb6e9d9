// Cuts parts out of a request's head. The loop has checked its syntax, and put the peer before it.
import { PEER_BYTES } from '../bridge/peer.js';

export type Fields = Record<string, string | undefined>;

const CR = 0x0d;
const SLASH = 0x2f;
const COLON = 0x3a;

export function pathOf(url: string): string {
  const query = url.indexOf('?');
  const path = query < 0 ? url : url.slice(0, query);
  if (path.charCodeAt(0) === SLASH || path.length < 2) return path;
  const start = path.indexOf('/', path.indexOf('//') + 2);
  return start < 0 ? '/' : path.slice(start);
}

export function queryOf(url: string): URLSearchParams {
  const start = url.indexOf('?');
  // Some clients leave UTF-8 unescaped.
  return new URLSearchParams(start < 0 ? '' : Buffer.from(url.slice(start), 'latin1').toString());
}

function firstField(text: string): number {
  return text.indexOf('\n', PEER_BYTES) + 1;
}

/** Not `trim`, which also takes U+00A0, a byte that a value may end in. */
function trimmedSlice(text: string, from: number, to: number): string {
  while (from < to && text.charCodeAt(from) <= 0x20) from++;
  while (to > from && text.charCodeAt(to - 1) <= 0x20) to--;
  return text.slice(from, to);
}

function joined(name: string, earlier: string | undefined, value: string): string {
  return earlier === undefined ? value : earlier + (name === 'cookie' ? '; ' : ', ') + value;
}

export function allFields(text: string): Fields {
  const fields = Object.create(null) as Fields;
  for (let at = firstField(text); text.charCodeAt(at) !== CR;) {
    const colon = text.indexOf(':', at);
    const end = text.indexOf('\r', colon);
    const name = text.slice(at, colon).toLowerCase();
    fields[name] = joined(name, fields[name], trimmedSlice(text, colon + 1, end));
    at = end + 2;
  }
  return fields;
}

/** `name` is in lower case, and has no colon. */
export function oneField(text: string, name: string): string | undefined {
  let value: string | undefined;
  for (let at = firstField(text); text.charCodeAt(at) !== CR;) {
    const end = text.indexOf('\r', at);
    const colon = at + name.length;
    if (colon < end && text.charCodeAt(colon) === COLON && text.slice(at, colon).toLowerCase() === name) {
      value = joined(name, value, trimmedSlice(text, colon + 1, end));
    }
    at = end + 2;
  }
  return value;
}

/** Names and values in turn, in the client's order and case. */
export function rawFields(text: string): string[] {
  const raw: string[] = [];
  for (let at = firstField(text); text.charCodeAt(at) !== CR;) {
    const colon = text.indexOf(':', at);
    const end = text.indexOf('\r', colon);
    raw.push(text.slice(at, colon), trimmedSlice(text, colon + 1, end));
    at = end + 2;
  }
  return raw;
}
