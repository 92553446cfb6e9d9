// Cuts parts out of a request's text, where the loop's index says that they lie: see native/http/request_text.h.
import type { Inbound } from '../../bridge/inbound.js';
import { layout } from '../../bridge/layout.js';

export type Fields = Record<string, string | undefined>;

// V8 folds a module's own constants into the code, and loads an import each time.
const {
  bytes: INDEX_BYTES,
  certificateAt,
  certificateEnd,
  pathAt,
  pathEnd,
  headAt,
  targetAt,
  targetEnd,
} = layout.request;
const SPAN_BYTES = 4;

function short(text: string, at: number): number {
  return text.charCodeAt(at) | (text.charCodeAt(at + 1) << 8);
}

/** No text is so long that the fourth byte counts. */
function offset(text: string, at: number): number {
  return short(text, at) | (text.charCodeAt(at + 2) << 16);
}

/** The text of a request that has no method, target or headers, after its peer. */
export const BLANK = ((): string => {
  const index = Buffer.alloc(INDEX_BYTES);
  for (const field of [certificateAt, certificateEnd, pathAt, pathEnd, headAt]) index[field] = INDEX_BYTES;
  index[targetAt] = index[targetEnd] = INDEX_BYTES + 1;
  return `${index.toString('latin1', layout.peer.bytes)}  HTTP/1.1\r\n\r\n`;
})();

export const methodOf = (text: string): string => text.slice(offset(text, headAt), offset(text, targetAt) - 1);
export const headIn = (text: string, end: number): string => text.slice(offset(text, headAt), end);
export const urlOf = (text: string): string => text.slice(offset(text, targetAt), offset(text, targetEnd));
/** The same, where the index can be read as numbers. */
export const urlIn = (record: Inbound, text: string): string =>
  text.slice(record.word(targetAt), record.word(targetEnd));
export const pathOf = (text: string): string => text.slice(offset(text, pathAt), offset(text, pathEnd));

/** Such as `1.1`. */
export function versionOf(text: string): string {
  const at = offset(text, targetEnd) + ' HTTP/'.length;
  return text.slice(at, at + 3);
}

/** DER in hex, or empty. */
export function certificateOf(text: string): string {
  return text.slice(offset(text, certificateAt), offset(text, certificateEnd));
}

/** The connection's id, and the line of native/net/description.h. Empty unless the app is a node:http listener. */
export function descriptionOf(text: string): string {
  return text.slice(offset(text, certificateEnd), Math.min(offset(text, pathAt), offset(text, headAt)));
}

export function queryOf(url: string): URLSearchParams {
  const start = url.indexOf('?');
  // Some clients leave UTF-8 unescaped.
  return new URLSearchParams(start < 0 ? '' : Buffer.from(url.slice(start), 'latin1').toString());
}

const firstLine = (text: string): number => offset(text, targetEnd) + ' HTTP/1.1\r\n'.length;
const spansEnd = (text: string): number => Math.min(offset(text, certificateAt), text.length);

/** Not `trim`, which also takes U+00A0, a byte that a value may end in. */
function trimmedSlice(text: string, from: number, to: number): string {
  while (from < to && text.charCodeAt(from) <= 0x20) from++;
  while (to > from && text.charCodeAt(to - 1) <= 0x20) to--;
  return text.slice(from, to);
}

function joined(name: string, earlier: string | undefined, value: string): string {
  return earlier === undefined ? value : earlier + (name === 'cookie' ? '; ' : ', ') + value;
}

/** Names and values in turn, in the client's order and case. */
export function rawFields(text: string): string[] {
  const raw: string[] = [];
  for (let span = INDEX_BYTES, last = spansEnd(text), at = firstLine(text); span < last; span += SPAN_BYTES) {
    const colon = at + short(text, span);
    const end = at + short(text, span + 2);
    raw.push(text.slice(at, colon), trimmedSlice(text, colon + 1, end));
    at = end + 2;
  }
  return raw;
}

/** The same of trailers, which are whole lines and come with no index. */
export function rawTrailers(lines: string): string[] {
  return [...lines.matchAll(/^([^:\r\n]+):[ \t]*([^\r]*)/gm)].flatMap(([, name, value]) => [
    name,
    trimmedSlice(value, 0, value.length),
  ]);
}

/** The names of the request before, each followed by its key. A key that has been used is found without hashing it. */
const lastNames = Array<string>(64).fill('');

function keyOf(name: string, at: number): string {
  if (at >= lastNames.length) return name.toLowerCase();
  if (lastNames[at] !== name) lastNames[at + 1] = (lastNames[at] = name).toLowerCase();
  return lastNames[at + 1];
}

export function byName(raw: string[]): Fields {
  const fields = Object.create(null) as Fields;
  for (let at = 0; at < raw.length; at += 2) {
    const name = keyOf(raw[at], at);
    fields[name] = joined(name, fields[name], raw[at + 1]);
  }
  return fields;
}

const lower = (code: number): number => (code >= 0x41 && code <= 0x5a ? code | 0x20 : code);

/** From the end, as names that are equally long tend to share their start. */
function namesMatch(text: string, at: number, name: string): boolean {
  let left = name.length;
  while (left > 0 && lower(text.charCodeAt(at + left - 1)) === lower(name.charCodeAt(left - 1))) left--;
  return left === 0;
}

export function oneField(text: string, name: string): string | undefined {
  let value: string | undefined;
  for (let span = INDEX_BYTES, last = spansEnd(text), at = firstLine(text); span < last; span += SPAN_BYTES) {
    const colon = at + name.length;
    const end = at + short(text, span + 2);
    if (short(text, span) === name.length && namesMatch(text, at, name)) {
      const found = trimmedSlice(text, colon + 1, end);
      value = value === undefined ? found : joined(name.toLowerCase(), value, found);
    }
    at = end + 2;
  }
  return value;
}
