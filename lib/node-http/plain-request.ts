// Most reads hold one whole request of the plainest kind. Node's parser crosses between C++ and JavaScript three times
// for it, and makes each header's strings on the way. Cutting them from one string here costs much less. Whatever is
// in the least unusual is not plain, and is Node's to judge.
import { type HeadLayout, LENGTH_PATTERN, URL_PATTERN, VALUE_PATTERN } from './head-layout.js';
import { firstName } from './header-names.js';

/** llhttp's numbers, which node:http takes. */
const METHODS: Record<string, number> = { DELETE: 0, GET: 1, HEAD: 2, POST: 3, PUT: 4, OPTIONS: 6, PATCH: 28 };
/** Each part can match in one way only, so the time is linear. */
const HEAD = new RegExp(
  String.raw`(?:${Object.keys(METHODS).join('|')}) ${URL_PATTERN} HTTP/1\.1\r\n(?:[\w-]+: ${VALUE_PATTERN}\r\n){1,100}\r\n`,
  'y',
);
const LENGTH = new RegExp(`^(${LENGTH_PATTERN})$`);
const AFTER_URL = ' HTTP/1.1\r\n'.length;

export interface PlainHead {
  method: number;
  url: string;
  /** Names and values in turn. */
  headers: string[];
  /** The same as `req.headers` has them, unless Node has to join some. */
  byKey: Record<string, string> | undefined;
  sizeBytes: number;
  bodyBytes: number;
  /** What reads the next head of this kind faster. */
  layout: HeadLayout | undefined;
}

/** The head at the start of `text`, if it is whole and plain, and leaves the connection open. */
export function readPlainHead(text: string): PlainHead | undefined {
  HEAD.lastIndex = 0;
  if (!HEAD.test(text)) return undefined;
  const sizeBytes = HEAD.lastIndex;
  const urlAt = text.indexOf(' ') + 1;
  const urlEnd = text.indexOf(' ', urlAt);
  const headers: string[] = [];
  const byKey: Record<string, string> = {};
  let length: string | undefined;
  let known = firstName();
  for (let at = urlEnd + AFTER_URL; at < sizeBytes - 2;) {
    known = known.next(text, at);
    const { name, key } = known;
    const from = at + name.length + 2;
    const end = text.indexOf('\r', from);
    const value = text.slice(from, end);
    headers.push(name, value);
    if (known.isSimple) byKey[key] = value;
    at = end + 2;
    if (!known.frames) continue;
    if (key === 'content-length' && length === undefined && LENGTH.test(value)) length = value;
    else if (key !== 'connection' || value.toLowerCase() !== 'keep-alive') return undefined;
  }
  const methodName = text.startsWith('GET ') ? 'GET' : text.slice(0, urlAt - 1);
  const method = METHODS[methodName];
  return {
    method,
    url: text.slice(urlAt, urlEnd),
    headers,
    byKey: known.isSimple ? byKey : undefined,
    sizeBytes,
    bodyBytes: length === undefined ? 0 : +length,
    layout: known.layoutFor(methodName, method),
  };
}
