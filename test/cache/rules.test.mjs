// What is stored, for whom, and until when. A reply is made old by its Age, so that no test waits for a clock.
import zlib from 'node:zlib';
import t from 'tap';
import { connect, encodeRequest, until } from '../support/index.mjs';
import { guardedApp, replyWith, startCache, statusOf } from './support.mjs';

const { server, journal, get, calls } = await startCache(t, { compress: { encodings: ['br', 'gzip'] } });
const FRESH = replyWith('max-age=600');
const old = (control, headers) =>
  replyWith(`max-age=100, ${control}`, { text: 'old', headers: { Age: 200, ...headers } });

t.test('a hit has the stored reply, its age and its status', async (t) => {
  const first = await get('/hit', replyWith('max-age=600', { headers: { Age: 100, 'X-Own': 'yes' } }));
  const second = await get('/hit', { 'Cache-Control': 'no-cache' });
  t.same([statusOf(first), statusOf(second), second.text], ['fwd=uri-miss; stored', 'hit', first.text]);
  t.has(second.headers, { 'x-own': 'yes', 'content-type': first.headers['content-type'] });
  t.equal(Number(second.headers.age) + Number(/ttl=(\d+)/.exec(second.headers['cache-status'])[1]), 600);
  t.ok(second.headers.age >= 100);
  t.equal(second.all('date').length, 1);
  const head = await get('/hit', {}, { method: 'HEAD' });
  t.same([statusOf(head), head.headers['content-length']], ['hit', `${first.body.length}`]);
});

t.test('what is never stored', async (t) => {
  for (const [index, headers] of [
    replyWith(undefined, { headers: { 'Last-Modified': new Date(0).toUTCString() } }),
    replyWith('public'),
    replyWith('private, max-age=600'),
    replyWith('no-store, max-age=600'),
    replyWith('public, max-age=600', { headers: { 'Set-Cookie': 'a=b' } }),
    replyWith('public, max-age=600', { headers: { Vary: '*' } }),
    replyWith('max-age=600', { headers: { 'CDN-Cache-Control': 'private' } }),
    { ...FRESH, Cookie: 'a=b' },
    { ...FRESH, Authorization: 'Bearer a' },
    { ...FRESH, 'Cache-Control': 'no-store' },
  ].entries()) {
    const first = await get(`/never/${index}`, headers);
    t.not((await get(`/never/${index}`)).text, first.text, JSON.stringify(headers));
  }
  await get('/fat', FRESH, { method: 'GET', body: 'a body that is no part of the key' });
  t.not(statusOf(await get('/fat')), 'hit');
});

t.test('a request with credentials shares only what says so', async (t) => {
  for (const [index, control] of ['public, max-age=600', 's-maxage=600'].entries()) {
    await get(`/shared/${index}`, { ...replyWith(control), Cookie: 'a=b' });
    t.equal(statusOf(await get(`/shared/${index}`, { Authorization: 'other' })), 'hit');
  }
  await get('/anonymous', FRESH);
  t.not(statusOf(await get('/anonymous', { Cookie: 'a=b' })), 'hit');
  t.equal(statusOf(await get('/anonymous')), 'hit');
});

t.test('the key has the host, the target and Vary', async (t) => {
  const varied = replyWith('max-age=600', { headers: { Vary: 'X-A' } });
  const asked = [
    ['/key', {}],
    ['/key?a', {}],
    ['/key', { Host: 'other' }],
    ['/key', { 'X-Forwarded-Host': 'other' }],
    ['/key', { 'X-A': '' }],
    ['/key', { 'X-A': '1' }],
  ];
  const texts = [];
  for (const [target, headers] of asked) texts.push((await get(target, { ...varied, ...headers })).text);
  t.equal(new Set(texts).size, asked.length);
  for (const [index, [target, headers]] of asked.entries()) t.equal((await get(target, headers)).text, texts[index]);
});

t.test('conditions and ranges are answered from the store', async (t) => {
  await get('/parts', replyWith('max-age=600', { text: '0123456789', headers: { ETag: '"a"' } }));
  t.has(await get('/parts', { 'If-None-Match': 'W/"a"' }), { status: 304, headers: { etag: '"a"' } });
  const part = await get('/parts', { Range: 'bytes=2-4' });
  t.same([part.status, part.text, part.headers['content-range']], [206, '234', 'bytes 2-4/10']);
  t.equal((await get('/parts', { Range: 'bytes=10-' })).status, 416);
  t.equal((await get('/parts', { Range: 'bytes=2-4', 'If-Range': '"b"' })).status, 200);
  t.equal(calls('/parts'), 1);
});

t.test('a stale reply is validated', async (t) => {
  await get('/valid', old('public', { ETag: '"a"', Vary: 'X-A' }));
  const renewed = await get('/valid', replyWith('max-age=600', { status: 304, headers: { 'X-New': '1' } }));
  t.same([renewed.status, renewed.text, statusOf(renewed)], [200, 'old', 'fwd=stale; fwd-status=304']);
  t.equal(journal.all('call', { url: '/valid' })[1].tag, '"a"');
  t.has(await get('/valid'), { headers: { 'x-new': '1', 'cache-control': 'max-age=600' } });
  t.equal(statusOf(await get('/valid', { 'X-A': '1' })), 'fwd=vary-miss');

  await get('/session', old('public', { ETag: '"a"' }));
  const own = await get('/session', replyWith('max-age=600', { status: 304, headers: { 'Set-Cookie': 'a=b' } }));
  t.same([own.text, own.headers['set-cookie']], ['old', 'a=b']);
  t.equal(statusOf(await get('/session')), 'fwd=uri-miss', 'a cookie on the 304 is for its client alone');
});

t.test('stale-while-revalidate answers at once, and refreshes once', async (t) => {
  await get('/swr', old('stale-while-revalidate=600'));
  const next = replyWith('max-age=600', { text: 'new', gate: 'swr' });
  for (let i = 0; i < 3; i++) t.equal((await get('/swr', next)).text, 'old');
  journal.open('swr');
  await until(async () => (await get('/swr')).text === 'new');
  t.equal(calls('/swr'), 2);
  await get('/deleted', old('stale-while-revalidate=600'));
  await until(async () => (await get('/deleted', replyWith(undefined, { status: 404 }))).status === 404);
  await get('/past', old('stale-while-revalidate=50'));
  t.not((await get('/past')).text, 'old', 'but not past its time');
});

t.test('stale-if-error stands in for a failure', async (t) => {
  const failure = replyWith(undefined, { status: 502, sizeBytes: 1 << 20, streamed: true });
  await get('/sie', old('stale-if-error=600'));
  const reply = await get('/sie', failure);
  t.same([reply.status, reply.text, statusOf(reply)], [200, 'old', 'fwd=stale; fwd-status=502']);
  t.equal((await get('/sie', replyWith(undefined, { status: 404 }))).status, 404);
  for (const control of ['stale-if-error=50', 'stale-if-error=600, must-revalidate']) {
    await get('/no-sie', old(control, { ETag: '"a"' }));
    t.equal((await get('/no-sie', failure)).status, 502, control);
  }
});

t.test('an unsafe method invalidates its target, and what it names', async (t) => {
  const hits = () => Promise.all(['/a', '/b', '/c'].map(async (path) => statusOf(await get(path, FRESH)) === 'hit'));
  await hits();
  await get('/a', replyWith(undefined, { status: 403 }), { body: '' });
  t.same(await hits(), [true, true, true]);
  const headers = { Location: 'http://localhost/b', 'Content-Location': 'http://other/c' };
  t.equal(statusOf(await get('/a', replyWith(undefined, { headers }), { method: 'DELETE' })), 'fwd=method');
  t.same(await hits(), [false, false, true]);

  const client = await connect(t, server);
  await client.write(Buffer.concat([encodeRequest('/a', { body: 'x' }), encodeRequest('/a')]));
  await client.reply();
  t.equal(statusOf(await client.reply()), 'fwd=uri-miss', 'also for a request that is pipelined behind it');

  const early = get('/race', replyWith('max-age=600', { gate: 'race' }));
  await journal.seen('call', { url: '/race' });
  await get('/race', {}, { body: '' });
  journal.open('race');
  t.not((await early).text, (await get('/race')).text, 'and for a reply that was under way');
});

t.test('each encoding is made once', async (t) => {
  const text = 'plain words '.repeat(200);
  const decoders = { br: zlib.brotliDecompressSync, gzip: zlib.gunzipSync, undefined: (bytes) => bytes };
  for (const [accepted, encoding] of [
    ['gzip, br', 'br'],
    ['br', 'br'],
    ['gzip', 'gzip'],
    ['br;q=0.1, gzip', 'gzip'],
    ['identity'],
    ['deflate'],
  ]) {
    const { headers, body } = await get('/encoded', {
      ...replyWith('max-age=600', { text }),
      'Accept-Encoding': accepted,
    });
    t.same([headers['content-encoding'], String(decoders[encoding](body))], [encoding, text], accepted);
  }
  t.equal(calls('/encoded'), 3);
});

t.test('a hit does not pass by `before`', async (t) => {
  const { get, calls, journal } = await startCache(t, {}, guardedApp(t));
  const key = { 'X-Key': 'yes' };
  const first = await get('/', { ...replyWith('public, max-age=600'), ...key });
  t.equal((await get('/')).status, 401);
  t.same([(await get('/', key)).text, calls('/'), journal.all('guard').length], [first.text, 1, 3]);
  await get('/own', { ...FRESH, ...key });
  t.not(statusOf(await get('/own', key)), 'hit', 'what a guard has let through may be personal');
  await get('/stale', { ...old('public, stale-while-revalidate=600, stale-if-error=600'), ...key });
  t.equal((await get('/stale')).status, 401);
  await get('/open', FRESH);
  t.equal(statusOf(await get('/open')), 'hit', 'a route may skip the guard');
});
