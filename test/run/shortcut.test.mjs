// Requests that come one to a read go round Node's parser. The program must not be able to tell.
import { once } from 'node:events';
import fc from 'fast-check';
import t from 'tap';
import { appFile, outcome, withClient } from '../support/index.mjs';
import { holds } from '../support/property.mjs';
import { startProgram } from './support.mjs';

const file = appFile(
  t,
  `import { createServer } from 'node:http';
  import { shortcuts } from '${new URL('../../dist/node-http/shortcut-counts.js', import.meta.url)}';
  export const server = createServer({ maxHeaderSize: 600 }, async (req, res) => {
    res.setHeader('Parsed', new Error().stack.includes('shortcut.js') ? 'here' : 'by Node');
    res.setHeader('Layouts', shortcuts.layouts);
    let body = '';
    try { for await (const piece of req) body += piece; } catch { return; }
    const { method, url, httpVersion, rawHeaders, headers, complete } = req;
    res.setHeader('Seen', escape(JSON.stringify({ method, url, httpVersion, rawHeaders, headers, complete, body }))).end();
  }).listen(0, '127.0.0.1', () => process.env.PENTALOOP_WORKER_ID && console.log('listening ' + server.address().port));`,
);
const { server } = await import(file);
if (!server.listening) await once(server, 'listening');
t.teardown(() => server.close().closeAllConnections());
const byNode = { host: '127.0.0.1', port: server.address().port };
const byRun = await startProgram(t, [file], { env: { NODE_OPTIONS: '--stack-trace-limit=30' } });

/** Mostly the first. */
const mostly = (usual, ...odd) =>
  fc.oneof({ weight: 12, arbitrary: fc.constantFrom(...usual) }, { weight: 1, arbitrary: fc.constantFrom(...odd) });
const field = mostly(
  [
    'Accept: */*',
    'cookie: a=1; b="2"',
    'Cookie: c:3',
    'X_y: a  b',
    'CONNECTION: Keep-Alive',
    'User-Agent: x',
    'Referer: y',
  ],
  ...[
    'Connection: close',
    'Connection: keep-alive, Upgrade',
    'Proxy-Connection: close',
    'Upgrade: x',
    'A:',
    'A:b',
    'A: b ',
  ],
  ...['A:  b', 'A: \tb', 'A: é', 'A : b', ' A: b', 'A: b\nB: c', 'A: \0', 'Content-Length: 0', 'Content-Length: +0'],
  ...['Transfer-Encoding: identity', `A: ${'x'.repeat(600)}`],
);
const requests = fc.record({
  method: mostly(['GET', 'HEAD', 'POST', 'PUT', 'DELETE', 'PATCH', 'OPTIONS'], 'get', 'PURGE', 'GETS'),
  url: mostly(['/', '/a/b?c=d&e=%zz', '//x', '/a"<>\\^`{|}'], '/a#b', '/é', '*', 'http://x/y', '/a b'),
  version: mostly(['1.1'], '1.0', '1.2'),
  fields: fc.array(field, { maxLength: 4 }),
  body: fc.constantFrom('', '', 'abc', 'GET /inner HTTP/1.1\r\nHost: x\r\n\r\n'),
  apart: fc.boolean(),
});

let shortcuts = 0;
let layouts = 0;

function transcript(where, all) {
  return withClient(where, async (client) => {
    const seen = [];
    for (const { method, url, version, fields, body, apart, length = body.length } of all) {
      const lines = ['Host: x', ...fields, ...(body ? [`Content-Length: ${length}`] : [])];
      const head = `${method} ${url} HTTP/${version}\r\n${lines.join('\r\n')}\r\n\r\n`;
      client.write(Buffer.from(apart ? head : head + body, 'latin1'));
      if (apart && body) setTimeout(() => client.write(body), 2);
      const reply = client.reply({ method });
      // A body that comes after a refusal may draw a reset, which overtakes it.
      if ((await outcome(reply)) !== 200) return [...seen, 'refused'];
      const { status, headers } = await reply;
      seen.push([status, headers.seen, headers.connection]);
      if (headers.parsed === 'here') shortcuts++;
      layouts = Math.max(layouts, Number(headers.layouts));
      if (headers.connection === 'close') break;
    }
    return seen;
  });
}

async function agree(all) {
  const [expected, actual] = await Promise.all([transcript(byNode, all), transcript(byRun, all)]);
  return JSON.stringify(actual) === JSON.stringify(expected);
}

t.test('heads of any kind', async (t) => {
  await holds(t, 300, [fc.array(requests, { minLength: 2, maxLength: 6 })], agree);
  t.ok(shortcuts > 50, `${shortcuts} requests took the shortcut`);
});

// A kind of head that comes often gets a layout, which must take no head that only looks like it.
const usual = { method: 'POST', url: '/', version: '1.1', fields: ['A: b', 'Connection: keep-alive'], body: 'abc' };
const alike = fc.record({
  method: mostly(['POST'], 'PUT', 'POSTS', 'post'),
  url: mostly(['/', '/a?b=%zz'], '/a#b', '/é', '*', '/a b'),
  version: mostly(['1.1'], '1.0', '1x1'),
  fields: fc.tuple(
    mostly(
      ['A: b', 'A: c  d', 'A: $1'],
      'a: b',
      'A:',
      'A: b ',
      'A:  b',
      'A: é',
      'A: \0',
      'A: b\nB: c',
      'A: b\r\nA: c',
      `A: ${'x'.repeat(600)}`,
    ),
    mostly(['Connection: keep-alive', 'Connection: Keep-Alive'], 'Connection: close', 'Connection: KEEP-ALIVE'),
  ),
  body: fc.constant('abc'),
  length: mostly(['3'], '03', '+3', '3 ', '3, 3', '-3'),
  apart: fc.boolean(),
});

t.test('heads that are like a usual one', async (t) => {
  await transcript(byRun, Array(100).fill(usual));
  const before = layouts;
  await holds(t, 200, [fc.array(alike, { minLength: 1, maxLength: 4 })], (all) => agree([usual, ...all]));
  t.ok(layouts - before > 50, `${layouts - before} requests were read by a layout`);
});
