import t from 'tap';
import { concat, connect, eachServer, encodeRequest, withClient } from '../support/index.mjs';
import { httpApp } from './apps/index.mjs';

const get = (lines) => `GET /echo HTTP/1.1\r\nHost: a\r\n${lines}\r\n\r\n`;
const post = (lines, body = '') => `POST /echo HTTP/1.1\r\nHost: a\r\n${lines}\r\n\r\n${body}`;
const chunks = (body) => post('Transfer-Encoding: chunked', body);

// Each with the statuses that RFC 9112 allows, where that is more than 400.
const refused = {
  'a length and a coding': [post('Content-Length: 5\r\nTransfer-Encoding: chunked', '0\r\n\r\n')],
  'a coding and a length': [post('Transfer-Encoding: chunked\r\nContent-Length: 5', '0\r\n\r\n')],
  'two different lengths': [post('Content-Length: 1\r\nContent-Length: 2', 'ab')],
  'a list of different lengths': [post('Content-Length: 1, 2', 'ab')],
  'a negative length': [post('Content-Length: -1')],
  'a signed length': [post('Content-Length: +1', 'a')],
  'a hexadecimal length': [post('Content-Length: 0x1', 'a')],
  'an empty length': [post('Content-Length:')],
  'a length that wraps at 64 bits': [post('Content-Length: 18446744073709551617', 'a'), 400, 413],
  'an unknown coding': [post('Transfer-Encoding: xchunked', '0\r\n\r\n'), 400, 501],
  'chunked that is not last': [post('Transfer-Encoding: chunked, gzip', '0\r\n\r\n'), 400, 501],
  'chunked twice': [post('Transfer-Encoding: chunked\r\nTransfer-Encoding: chunked', '0\r\n\r\n'), 400, 501],
  'chunked in HTTP/1.0': ['POST /echo HTTP/1.0\r\nTransfer-Encoding: chunked\r\n\r\n0\r\n\r\n'],
  'a chunk size that is no number': [chunks('g\r\na\r\n0\r\n\r\n')],
  'an empty chunk size': [chunks('\r\n\r\n')],
  'a chunk size that wraps at 64 bits': [chunks('10000000000000001\r\na\r\n0\r\n\r\n'), 400, 413],
  'a chunk longer than its size': [chunks('1\r\nabc\r\n0\r\n\r\n')],
  'a bare LF after a chunk size': [chunks('1\na\r\n0\r\n\r\n')],
  'a bare LF in a chunk extension': [chunks('1;a\nb\r\na\r\n0\r\n\r\n')],
  'a space before the colon': [get('X-A : b')],
  'a folded header': [get('X-A: b\r\n c')],
  'a header without a colon': [get('X-A')],
  'an empty header name': [get(': b')],
  'a NUL in a value': [get('X-A: b\0c')],
  'a bare CR in a value': [get('X-A: b\rc')],
  'no Host': ['GET /echo HTTP/1.1\r\n\r\n'],
  'two Hosts': [get('Host: b')],
  'a space in the target': ['GET /a b HTTP/1.1\r\nHost: a\r\n\r\n'],
  'a control character in the target': ['GET /a\x01 HTTP/1.1\r\nHost: a\r\n\r\n'],
  'a method that is no token': ['G(T / HTTP/1.1\r\nHost: a\r\n\r\n', 400, 501],
  'a version in lower case': ['GET / http/1.1\r\nHost: a\r\n\r\n'],
  'an unknown version': ['GET / HTTP/3.0\r\nHost: a\r\n\r\n', 400, 505],
};

const accepted = {
  'an empty line before the request': `\r\n${post('Content-Length: 2', 'ok')}`,
  'no space after the colon': post('Content-Length:2', 'ok'),
  'names in any case': post('cOnTeNt-LeNgTh: \t2 ', 'ok'),
  'a length with leading zeros': post('Content-Length: 002', 'ok'),
  'a value beyond ASCII': post('X-Name: Jürgen\r\nContent-Length: 2', 'ok'),
  'a coding in any case': post('Transfer-Encoding: Chunked', '02\r\nok\r\n000\r\n\r\n'),
  'a quoted chunk extension': chunks('2;a="b;c";d\r\nok\r\n0;e=f\r\n\r\n'),
  'an offer of an upgrade': post('Connection: Upgrade\r\nUpgrade: h2c\r\nContent-Length: 2', 'ok'),
};

eachServer(t, httpApp, {}, (t, { server, journal }) => {
  t.test('a malformed request is refused, and nothing after it runs', async (t) => {
    const bystander = await connect(t, server);
    for (const [name, [text, ...statuses]] of Object.entries(refused)) {
      await withClient(server, async (client) => {
        client.write(concat(text, encodeRequest('/noted?id=after')));
        const { status } = await client.reply();
        t.ok(statuses.length > 0 ? statuses.includes(status) : status === 400, `${name}: ${status}`);
        t.equal(await client.closed(), '', name);
      }).catch((error) => t.error(error, name));
    }
    t.equal((await bystander.request('/')).text, 'hello');
    t.same(journal.all('ran', { id: 'after' }), []);
  });

  t.test('an unusual but valid request is served', async (t) => {
    const client = await connect(t, server);
    for (const [name, text] of Object.entries(accepted)) {
      client.write(text);
      t.equal((await client.reply()).text, 'ok', name);
    }
  });

  t.test('requests before a malformed one are answered first', async (t) => {
    const client = await connect(t, server);
    client.write(concat(encodeRequest('/sleep?ms=30'), get('X-A : b')));
    t.equal((await client.reply()).text, 'slept');
    t.equal((await client.reply()).status, 400);
    t.equal(await client.closed(), '');
  });
});
