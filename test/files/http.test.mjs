// Headers, conditions and ranges. They are the same for every loop, so one model will do.
import fs from 'node:fs';
import fc from 'fast-check';
import t from 'tap';
import { connect, digest, request } from '../support/index.mjs';
import { holds } from '../support/property.mjs';
import { large, medium, replying, small, startSite } from './site.mjs';

const types = {
  'x.HTML': 'text/html; charset=utf-8',
  'x.mjs': 'text/javascript; charset=utf-8',
  'x.wasm': 'application/wasm',
  'x.unheard-of': 'application/octet-stream',
  html: 'application/octet-stream',
};
const files = Object.fromEntries(Object.keys(types).map((name) => [`public/${name}`, '']));
const { server, at } = await startSite(t, { model: 'sped' }, files);
const get = (target, headers, method) => request(server, target, { headers, method });
const [earlier, modified, later] = [1, 2, 3].map((day) => new Date(Date.UTC(2020, 0, day)).toUTCString());

t.test('types', async (t) => {
  for (const [name, type] of Object.entries(types))
    t.equal((await get(`/static/${name}`)).headers['content-type'], type);
});

for (const [name, bytes] of Object.entries({ 'a.txt': small, 'medium.png': medium })) {
  t.test(name, async (t) => {
    fs.utimesSync(at(`public/${name}`), 0, new Date(Date.parse(modified) + 500));
    const target = `/own/me/${name}`;
    const size = bytes.length;
    const { headers } = await get(target);
    const { etag } = headers;
    t.match(headers, { 'last-modified': modified, 'accept-ranges': 'bytes', etag: /^"[\w-]+"$/ });
    t.same({ ...(await get(target, {}, 'HEAD')).headers, date: '' }, { ...headers, date: '' }, 'HEAD');

    for (const [status, conditions] of [
      [304, { 'If-None-Match': `"other", W/${etag}` }],
      [304, { 'If-None-Match': '*', 'Cache-Control': 'no-cache', Range: 'bytes=0-1' }],
      [200, { 'If-None-Match': '"other"', 'If-Modified-Since': later }],
      [304, { 'If-Modified-Since': modified }],
      [200, { 'If-Modified-Since': earlier }],
      [200, { 'If-Modified-Since': 'nonsense', 'If-Unmodified-Since': 'nonsense' }],
      [200, { 'If-Match': `"other", ${etag}`, 'If-Unmodified-Since': earlier }],
      [412, { 'If-Match': `W/${etag}` }],
      [412, { 'If-Unmodified-Since': earlier }],
      [200, { 'If-Unmodified-Since': modified }],
      [206, { Range: 'bytes=0-1', 'If-Range': etag }],
      [206, { Range: 'bytes=0-1', 'If-Range': modified }],
      [200, { Range: 'bytes=0-1', 'If-Range': later }],
      [200, { Range: 'bytes=0-1', 'If-Range': `W/${etag}` }],
      ...['bytes=0-1,5-6', 'lines=0-1', 'bytes=x'].map((Range) => [200, { Range }]),
    ]) {
      const reply = await get(target, conditions);
      t.same(
        [reply.status, reply.body.length],
        [status, { 200: size, 206: 2 }[status] ?? 0],
        JSON.stringify(conditions),
      );
    }
    t.has((await get(target, { 'If-None-Match': etag })).headers, { etag, 'cache-control': 'max-age=60' }, 'a 304');

    for (const [Range, start, end] of [
      ['bytes=3-', 3, size - 1],
      ['bytes=-4', size - 4, size - 1],
      [`bytes=-${size + 1}`, 0, size - 1],
      ['bytes=2-999999999999999999999', 2, size - 1],
      ['bytes=0-3, 2-5', 0, 5],
    ]) {
      const { status, headers, body } = await get(target, { Range });
      const wanted = [206, `bytes ${start}-${end}/${size}`, digest(bytes.subarray(start, end + 1))];
      t.same([status, headers['content-range'], digest(body)], wanted, Range);
    }
    t.has(await get(target, { Range: `bytes=${size}-` }), {
      status: 416,
      headers: { 'content-range': `bytes */${size}` },
    });
  });
}

t.test('any range', async (t) => {
  const client = await connect(t, server);
  const offset = fc.nat(large.length - 1);
  await holds(t, 30, [offset, offset], async (a, b) => {
    const [start, end] = [Math.min(a, b), Math.max(a, b)];
    const { body } = await client.request('/static/large.bin', { headers: { Range: `bytes=${start}-${end}` } });
    return body.equals(large.subarray(start, end + 1));
  });
});

t.test('past 4 GiB', async (t) => {
  const offset = 2 ** 32 + 2 ** 31;
  const fd = fs.openSync(at('public/sparse'), 'w');
  fs.writeSync(fd, 'the end', offset);
  fs.closeSync(fd);
  t.equal((await get('/static/sparse', {}, 'HEAD')).headers['content-length'], String(offset + 7));
  t.equal((await get('/static/sparse', { Range: `bytes=${offset - 1}-` })).text, '\0the end');
});

t.test("a handler's file", async (t) => {
  t.equal((await get(replying({ file: at('secret.txt') }))).text, 'secret');
  for (const file of ['nowhere', 'public', 'a\0b', '/dev/null']) t.equal((await get(replying({ file }))).status, 404);

  const headers = { 'content-type': 'text/x-own', ETag: '"own"', 'Content-Length': '1' };
  const own = replying({ file: 'public/a.txt', headers });
  t.has((await get(own)).headers, { 'content-type': 'text/x-own', etag: '"own"', 'content-length': '10' });
  t.equal((await get(own, { 'If-None-Match': '"own"' })).status, 304);
  t.equal((await get(own, { 'If-None-Match': '"own"' }, 'POST')).status, 200);

  const page = await get(replying({ status: 404, file: 'public/a.txt' }), { Range: 'bytes=0-1', 'If-None-Match': '*' });
  t.same([page.status, page.body, page.headers.etag], [404, small, undefined], 'an error page is sent whole');

  const bad = [{ file: 5 }, { file: '' }, { file: 'secret.txt', body: '' }, { file: 'secret.txt', json: 1 }];
  for (const target of [...bad.map(replying), '/undefined']) t.equal((await get(target)).text, 'ERR_INVALID_REPLY');
});
