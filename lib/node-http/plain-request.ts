// Most reads hold one whole request of the plainest kind. Node's parser crosses between C++ and JavaScript three times
// for it, and makes each header's strings on the way. Cutting them from one string here costs much less. Whatever is
// in the least unusual is not plain, and is Node's to judge.

/** llhttp's numbers, which node:http takes. */
const METHODS: Record<string, number> = { DELETE: 0, GET: 1, HEAD: 2, POST: 3, PUT: 4, OPTIONS: 6, PATCH: 28 };
/** A value has no blank at either end. Each part can match in one way only, so the time is linear. */
const HEAD =
  /(?:GET|POST|PUT|DELETE|PATCH|HEAD|OPTIONS) \/[!"$-~]* HTTP\/1\.1\r\n(?:[\w-]+: [!-~][ -~]*(?<! )\r\n){1,100}\r\n/y;
const LENGTH = /^(0|[1-9]\d{0,8})$/;
/** The headers that llhttp itself acts on. */
const FRAMING = /^(connection|content-length|proxy-connection|transfer-encoding|upgrade)$/i;
const FRAMING_LENGTHS = new Set(
  ['connection', 'content-length', 'proxy-connection', 'transfer-encoding', 'upgrade'].map((name) => name.length),
);
const AFTER_URL = ' HTTP/1.1\r\n'.length;

export interface PlainHead {
  method: number;
  url: string;
  /** Names and values in turn. */
  headers: string[];
  sizeBytes: number;
  bodyBytes: number;
}

/** The head at the start of `text`, if it is whole and plain, and leaves the connection open. */
export function readPlainHead(text: string): PlainHead | undefined {
  HEAD.lastIndex = 0;
  if (!HEAD.test(text)) return undefined;
  const sizeBytes = HEAD.lastIndex;
  const urlAt = text.indexOf(' ') + 1;
  const urlEnd = text.indexOf(' ', urlAt);
  const headers: string[] = [];
  let length: string | undefined;
  for (let at = urlEnd + AFTER_URL; at < sizeBytes - 2;) {
    const colon = text.indexOf(':', at);
    const end = text.indexOf('\r', colon);
    const name = text.slice(at, colon);
    const value = text.slice(colon + 2, end);
    headers.push(name, value);
    at = end + 2;
    if (!FRAMING_LENGTHS.has(name.length) || !FRAMING.test(name)) continue;
    if (name.length === 'content-length'.length && length === undefined && LENGTH.test(value)) length = value;
    else if (name.length !== 'connection'.length || value.toLowerCase() !== 'keep-alive') return undefined;
  }
  const method = METHODS[text.slice(0, urlAt - 1)];
  return { method, url: text.slice(urlAt, urlEnd), headers, sizeBytes, bodyBytes: length === undefined ? 0 : +length };
}
