import fs from 'node:fs';
import path from 'node:path';
import { brotliCompressSync, gzipSync } from 'node:zlib';
import t from 'tap';
import { MiB, scratch, start, underModels, until } from '../support/index.mjs';
import { text } from './app.mjs';
import { ask, encodings } from './support.mjs';

underModels(t, ['sped', 'amped'], async (t, { options }) => {
  const dir = scratch(t, {
    'app.mjs': `export default { routes: { 'GET /*': { dir: './public' },
      'GET /gone': { status: 404, file: './public/small.html' } } };`,
    'public/small.html': text(5000),
    'public/large.js': text(MiB),
    'public/huge.txt': 'a'.repeat(9 * MiB),
    'public/tiny.css': 'a{}',
    'public/photo.png': text(5000),
    // The siblings differ from their file, so that the test can tell which was sent.
    'public/built.js': text(5000),
    'public/built.js.gz': gzipSync('from the gzip sibling'),
    'public/built.js.br': brotliCompressSync(text(100_000)),
  });
  const at = (name) => path.join(dir, 'public', name);
  const server = await start(t, path.join(dir, 'app.mjs'), { ...options, compress: true });

  await t.test('from the cache', async (t) => {
    for (const name of ['small.html', 'large.js']) {
      const original = await ask(server, `/${name}`);
      t.hasStrict(original, { encoding: undefined, headers: { vary: 'Accept-Encoding', 'accept-ranges': 'bytes' } });
      const { etag, 'content-type': type, 'last-modified': modified } = original.headers;
      for (const encoding of encodings) {
        const { plain, headers } = await ask(server, `/${name}`, encoding);
        t.ok(plain === original.plain);
        t.has(headers, {
          'content-encoding': encoding,
          etag: `W/${etag}`,
          'content-type': type,
          'last-modified': modified,
        });
        const head = await ask(server, `/${name}`, encoding, { method: 'HEAD' });
        t.same({ ...head.headers, date: '' }, { ...headers, date: '' });
      }
      t.hasStrict(await ask(server, `/${name}`, 'gzip', { 'If-None-Match': `W/${etag}` }), {
        status: 304,
        encoding: undefined,
        headers: { etag: `W/${etag}`, vary: 'Accept-Encoding' },
      });
      t.has(await ask(server, `/${name}`, 'gzip', { 'If-Match': etag }), { status: 200 });
    }
    t.has(await ask(server, '/gone', 'gzip'), { status: 404, encoding: 'gzip', plain: text(5000) });
    fs.writeFileSync(at('large.js'), text(MiB).toUpperCase());
    t.ok(await until(async () => (await ask(server, '/large.js', 'gzip')).plain === text(MiB).toUpperCase()));
  });

  await t.test('a range is of the plain file, and never continues a compressed one', async (t) => {
    const Range = 'bytes=10-4009';
    const part = await ask(server, '/small.html', 'gzip', { Range });
    t.hasStrict(part, { status: 206, encoding: undefined, plain: text(5000).slice(10, 4010) });
    const { etag } = (await ask(server, '/small.html', 'gzip')).headers;
    t.has(await ask(server, '/small.html', 'gzip', { Range, 'If-Range': etag }), { status: 200, plain: text(5000) });
  });

  await t.test('from a sibling, while that is up to date', async (t) => {
    const zipped = await ask(server, '/built.js', 'gzip');
    t.match(zipped, { encoding: 'gzip', plain: 'from the gzip sibling', headers: { 'content-type': /javascript/ } });
    t.has(await ask(server, '/built.js', 'x-gzip'), { encoding: 'gzip', plain: 'from the gzip sibling' });
    t.has(await ask(server, '/built.js', 'gzip, br, zstd'), { encoding: 'br', plain: text(100_000) });
    t.has(await ask(server, '/built.js', 'gzip', { 'If-None-Match': zipped.headers.etag }), { status: 304 });
    t.hasStrict(await ask(server, '/built.js.gz', 'gzip'), { encoding: undefined });
    fs.utimesSync(at('built.js.gz'), 1000, 1000);
    t.ok(await until(async () => (await ask(server, '/built.js', 'gzip')).plain === text(5000)));
  });

  await t.test('what is sent as it is', async (t) => {
    for (const name of ['tiny.css', 'photo.png', 'huge.txt']) {
      const { encoding, headers, body } = await ask(server, `/${name}`, 'gzip');
      t.strictSame([encoding, headers.etag[0], body.length], [undefined, '"', fs.statSync(at(name)).size], name);
    }
  });
});
