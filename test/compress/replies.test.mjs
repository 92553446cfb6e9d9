import { once } from 'node:events';
import http2 from 'node:http2';
import { PassThrough } from 'node:stream';
import { fileURLToPath } from 'node:url';
import t from 'tap';
import { connect, eachServer, outcome, plateau, start, startProbed, until } from '../support/index.mjs';
import { text } from './app.mjs';
import { ask, decoderOf, encodings } from './support.mjs';

const app = fileURLToPath(new URL('app.mjs', import.meta.url));
const options = { compress: true, timeouts: { stallMs: 0 } };
const accepting = (encoding) => ({ headers: { 'Accept-Encoding': encoding } });

eachServer(t, app, options, async (t, { server }) => {
  const bodies = {
    '/text': text(20_000),
    '/text?size=900000': text(900_000),
    '/json': `"${text(20_000)}"`,
    '/fixed': text(400_000),
    '/staged': text(20_000),
    '/response': text(20_000),
    '/stream?size=900000': text(900_000),
    '/express/send': text(20_000),
    '/express/large': text(2_000_000),
    '/express/pipe': text(2_000_000),
  };
  for (const [target, body] of Object.entries(bodies)) {
    const found = [];
    for (const accepted of [...encodings, undefined]) {
      const reply = await ask(server, target, accepted);
      found.push([reply.encoding, reply.plain === body, reply.headers.vary, reply.body.length < body.length * 0.7]);
    }
    const wanted = [...encodings, undefined].map((name) => [name, true, 'Accept-Encoding', name !== undefined]);
    t.strictSame(found, wanted, target);
  }
});

t.test('under one model', async (t) => {
  const { server, journal } = await startProbed(t, app, { ...options, model: 'sped' });
  const withHeaders = (headers, more = '') => `/with?headers=${encodeURIComponent(JSON.stringify(headers))}${more}`;

  await t.test('trailers follow a body, compressed or not', async (t) => {
    for (const encoding of ['gzip', 'identity']) {
      const client = await connect(t, server);
      client.send('/trailed', { headers: { 'Accept-Encoding': encoding, Connection: 'close' } });
      t.equal((await client.head()).headers['content-encoding'] ?? 'identity', encoding);
      t.match(String(await client.rest()), /\r\n0\r\nX-Sum: 6\r\n\r\n$/);
    }
  });

  await t.test("the client's weights decide, and then the server's order", async (t) => {
    const best = encodings.includes('zstd') ? 'zstd' : 'br';
    for (const [accepted, encoding] of [
      ['gzip, deflate, br, zstd', best],
      ['*', best],
      ['br;q=0.5, GZIP', 'gzip'],
      ['gzip;q=0.1', 'gzip'],
      ['x-gzip', 'gzip'],
      ['br;q=0.5,X-Gzip ;q=0.6', 'gzip'],
      ['*, br;q=0, zstd;q=0, x-gzip;q=0', undefined],
      ['x-gzipped, max-gzip', undefined],
      ['*, br;q=0, zstd;q=0', 'gzip'],
      ['gzip;q=0', undefined],
      ['gzip;q=0.5, identity', undefined],
      ['deflate', undefined],
      ['identity;q=0', undefined],
      ['', undefined],
    ]) {
      t.hasStrict(await ask(server, '/text', accepted), { status: 200, encoding }, accepted);
    }
  });

  await t.test('what is left alone', async (t) => {
    for (const target of [
      '/text?size=1023',
      '/fixed-small',
      '/bytes',
      withHeaders({ 'Content-Type': 'image/png' }),
      withHeaders({ 'Cache-Control': 'public, No-Transform' }),
      withHeaders({ 'Content-Digest': 'sha-256=:AA==:' }),
      withHeaders({ 'Content-Range': 'bytes 0-19999/50000' }, '&status=206'),
      withHeaders({}, '&status=204'),
    ]) {
      const { encoding, headers } = await ask(server, target, 'gzip');
      t.strictSame([encoding, headers.vary], [undefined, undefined], target);
    }
    t.has(await ask(server, '/text?size=1024', 'gzip'), { encoding: 'gzip' });
    t.has(await ask(server, withHeaders({ 'content-type': 'application/problem+json' }), 'br'), { encoding: 'br' });
    t.has(await ask(server, '/zipped', 'br, gzip'), { encoding: 'gzip', plain: text(20_000) });
  });

  await t.test("the app's own headers", async (t) => {
    const given = { Vary: 'Origin', ETag: '"v1"', 'Accept-Ranges': 'bytes', 'Content-Length': 20_000 };
    const { headers, body } = await ask(server, withHeaders(given), 'gzip');
    t.has(headers, { vary: 'Origin, Accept-Encoding', etag: 'W/"v1"', 'content-length': `${body.length}` });
    t.notOk(headers['accept-ranges']);
    t.has((await ask(server, withHeaders(given))).headers, { etag: '"v1"', 'accept-ranges': 'bytes' });
    for (const vary of ['*', 'accept-encoding, Origin']) {
      t.equal((await ask(server, withHeaders({ vary }), 'gzip')).headers.vary, vary);
    }
    const unchanged = withHeaders({ ETag: '"v1"' }, '&status=304&size=0');
    for (const etag of ['"v1"', 'W/"v1"']) {
      const reply = await ask(server, unchanged, 'gzip', { 'If-None-Match': etag });
      t.hasStrict(reply, { status: 304, encoding: undefined, headers: { etag, vary: 'Accept-Encoding' } });
    }
  });

  await t.test('HEAD has the headers of GET', async (t) => {
    for (const target of ['/text', '/fixed', '/stream', '/express/send', '/express/file']) {
      const client = await connect(t, server);
      const head = (await client.request(target, { method: 'HEAD', ...accepting('gzip') })).headers;
      const whole = (await client.request(target, accepting('gzip'))).headers;
      t.has(head, { 'content-encoding': 'gzip', vary: whole.vary }, target);
      t.equal(head.etag, whole.etag);
      t.ok([undefined, whole['content-length']].includes(head['content-length']));
    }
  });

  await t.test("Express's conditions and ranges", async (t) => {
    const { headers, plain } = await ask(server, '/express/file', 'br');
    t.has(await ask(server, '/express/file', 'br', { 'If-None-Match': headers.etag }), { status: 304 });
    const part = await ask(server, '/express/file', 'br', { Range: 'bytes=0-7' });
    t.hasStrict(part, { status: 206, encoding: undefined, plain: plain.slice(0, 8) });
  });

  await t.test('a handler may use its bytes again', async (t) => {
    const client = await connect(t, server);
    for (const fill of 'abcd') client.send(`/reused?fill=${fill}`, accepting('gzip'));
    for (const fill of 'abcd') {
      const pieces = await decoderOf('gzip')
        .end((await client.reply()).body)
        .toArray();
      t.ok(String(Buffer.concat(pieces)) === fill.repeat(200_000));
    }
  });

  await t.test('a client that does not read holds the source back, and ends it by leaving', async (t) => {
    const client = await connect(t, server);
    client.socket.pause();
    client.send('/endless', accepting('gzip'));
    await journal.seen('piece');
    t.ok((await plateau(() => journal.all('piece').length, 500)) < 100);
    client.reset();
    t.ok(await journal.seen('cancelled'));
  });

  await t.test('a stream that fails is cut off', async (t) => {
    const client = await connect(t, server);
    client.send('/broken', accepting('gzip'));
    const head = await client.head();
    journal.open('break');
    t.equal(await outcome(client.body(head)), 'closed');
  });

  await t.test('events of any size make one gzip stream, and refer to those before', async (t) => {
    const eventsOf = (sizes, more) => ask(server, `/events/sized?size=${sizes.join('&size=')}`, 'gzip', more);
    const sizes = [1, 300, 0, 300, 4096, 5000, 40_000, 7, 300_000, 300];
    for (const more of [{}, { Cookie: 'padded=1' }]) {
      const { encoding, plain } = await eventsOf(sizes, more);
      t.ok(encoding === 'gzip' && plain === sizes.map(text).join(''));
    }
    t.ok((await eventsOf(Array(20).fill(300))).body.length < 1000);
  });

  await t.test('each event is flushed, and a reload ends the stream properly', async (t) => {
    const streams = [];
    for (const [accepted, encoding] of [
      ['br, zstd, gzip;q=0.5', 'gzip'],
      ['br, zstd', undefined],
    ]) {
      const client = await connect(t, server);
      client.send('/events', accepting(accepted));
      t.equal((await client.head()).headers['content-encoding'], encoding);
      const stream = { seen: '' };
      const decoder = (encoding ? decoderOf(encoding) : new PassThrough()).on(
        'data',
        (bytes) => (stream.seen += bytes),
      );
      stream.ended = (async () => {
        for (let chunk; (chunk = await client.chunk());) decoder.write(chunk);
        await new Promise((resolve, reject) => decoder.end().on('end', resolve).on('error', reject));
      })();
      streams.push(stream);
    }
    await until(() => streams.every(({ seen }) => seen === 'data: 1\n\n'));
    journal.open('second');
    await until(() => streams.every(({ seen }) => seen === 'data: 1\n\ndata: 2\n\n'));
    await server.reload();
    await t.resolves(Promise.all(streams.map(({ ended }) => ended)));
  });
});

t.test('over HTTP/2', async (t) => {
  const { server } = await startProbed(t, app, { ...options, model: 'amped', workers: 1, http2: true });
  const session = http2.connect(server.url);
  t.teardown(() => session.destroy());
  for (const target of ['/text?size=400000', '/stream?size=400000', '/fixed']) {
    const stream = session.request({ ':path': target, 'accept-encoding': 'br' });
    t.has((await once(stream, 'response'))[0], { 'content-encoding': 'br', vary: 'Accept-Encoding' });
    t.ok(String(Buffer.concat(await stream.pipe(decoderOf('br')).toArray())) === text(400_000), target);
  }
});

t.test('the options', async (t) => {
  const served = { http: () => 'é'.repeat(50) };
  const encodingUnder = async (compress) => (await ask(await start(t, served, { compress }), '/', 'br, gzip')).encoding;
  t.equal(await encodingUnder({ minBytes: 100, encodings: ['gzip', 'br'] }), 'gzip');
  for (const compress of [{ minBytes: 101 }, { minBytes: 0, encodings: [] }, false]) {
    t.equal(await encodingUnder(compress), undefined);
  }
  const lacking = encodings.includes('zstd') ? [] : [{ encodings: ['zstd'] }];
  for (const compress of [
    'gzip',
    { level: 1 },
    { minBytes: -1 },
    { encodings: 'br' },
    { encodings: ['lzma'] },
    ...lacking,
  ]) {
    await t.rejects(start(t, served, { compress }), { code: 'ERR_INVALID_OPTION', message: /compress/ });
  }
});
