import { createHash } from 'node:crypto';

// Where the fuzzers start, as Latin-1. A target takes its settings from the end of its input.
const SETTINGS = '\0\0\0\x7f';

const heads = [
  'GET /a?b=c HTTP/1.1\r\nHost: a.test:80\r\nConnection: keep-alive, close\r\n\r\n',
  'OPTIONS * HTTP/1.0\r\nConnection: keep-alive\r\n\r\n',
  'HEAD http://a/ HTTP/1.1\r\nHost: a\r\nA:\tb\r\n\r\n',
  'POST / HTTP/1.1\r\nHost: a\r\nContent-Length: 3\r\nExpect: 100-continue\r\n\r\nabc\r\n',
  'POST / HTTP/1.1\r\nHost: a\r\nTransfer-Encoding: chunked\r\n\r\n3\r\nabc\r\n0\r\n\r\n',
];

// Any bytes are a play, and long ones get further than mutation would for a while.
const plays = Array.from({ length: 200 }, (_, index) =>
  createHash('shake128', { outputLength: 590 }).update(String(index)).digest('latin1'),
);

const streams = {
  loop_records: plays,
  http_head: heads,
  cache_fields: [
    'Cache-Control: public, max-age=60, s-maxage="5", stale-if-error=9, a="b,\\"c"\nVary: A, b\nAge: 3, 4\nETag: "x"',
    'Expires: Sun, 06 Nov 2094 08:49:37 GMT\nDate: Sunday, 06-Nov-94 08:49:37 GMT\nLocation: http://a/b#c',
    'Range: bytes=0-1, 2-, -5\nIf-Range: "x"\nIf-None-Match: W/"y", "z"\nIf-Modified-Since: Sun Nov  6 08:49:37 1994',
    'Accept-Encoding: x-gzip;q=0.5, br, *;q=0, identity; q=0.001',
  ],
  loop_requests: [...heads, heads.slice(1).join('')],
  chunked: ['3\r\nabc\r\nA ;x="\\"y";z=1\r\n0123456789\r\n0\r\nA: b\r\n\r\n'],
  framing: ['one\r\ntwo\naabababab\n', '\x03abc\0\x02ab\0\0\0\x01a', '\x90\x90a'],
  websocket: [
    '\x01\x82\0\0\0\0\xe2\x82\x89\x81abcde\x80\x81\0\0\0\0\xac\x88\x84\0\0\0\0\x03\xe8ok',
    '\x82\xfe\x90\0abcde',
    '\x81\xff\0\0\0\0\0\0\0\x02\0\0\0\0hi',
  ],
  proxy_header: [
    'PROXY TCP4 192.0.2.1 192.0.2.2 1234 80\r\nGET',
    'PROXY TCP6 2001:db8::1 ::ffff:192.0.2.2 1234 80\r\n',
    'PROXY UNKNOWN\r\n',
    '\r\n\r\n\0\r\nQUIT\n\x21\x11\0\x10\xc0\0\x02\x01\xc0\0\x02\x02\x04\xd2\0\x50\x04\0\x01a',
  ],
};

export const seeds = Object.fromEntries(
  Object.entries(streams).map(([target, list]) => [target, list.map((stream) => stream + SETTINGS)]),
);
