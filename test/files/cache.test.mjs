import fs from 'node:fs';
import t from 'tap';
import { connect, digest, KiB, noise, range, request, scratch, start, until } from '../support/index.mjs';
import { startSite } from './site.mjs';

/** How many of this process's descriptors are regular files of that size. */
function countOpen(sizeBytes) {
  const statOf = (fd) => fs.statSync(`/dev/fd/${fd}`, { throwIfNoEntry: false });
  return fs.readdirSync('/dev/fd').filter((fd) => statOf(fd)?.size === sizeBytes).length;
}

for (const sizeBytes of [10, 50 * KiB]) {
  t.test(`a quiet server sees each change to ${sizeBytes} bytes at once`, async (t) => {
    const { server, at } = await startSite(t, { model: 'sped' });
    const file = at('public/changing');
    const get = () => request(server, '/static/changing');
    t.equal((await get()).status, 404);
    const replace = (bytes) => {
      fs.writeFileSync(at('next'), bytes);
      fs.renameSync(at('next'), file);
    };
    const overwrite = (bytes) => fs.writeFileSync(file, bytes);
    const changes = [overwrite, overwrite, replace, (bytes) => overwrite(bytes.subarray(1))];
    for (const [seed, change] of changes.entries()) {
      change(noise(sizeBytes, seed));
      t.equal(digest((await get()).body), digest(fs.readFileSync(file)));
    }
    const { etag } = (await get()).headers;
    fs.utimesSync(file, 1, 1);
    t.not((await get()).headers.etag, etag);
    fs.rmSync(file);
    fs.symlinkSync(at('secret.txt'), file);
    t.equal((await get()).status, 404);
  });
}

t.test('a busy one sees them soon, also when the root is a link that moves', async (t) => {
  const { server, at } = await startSite(t, { model: 'sped' }, { 'next/version.txt': 'two' });
  const client = await connect(t, server);
  const burst = async () => {
    for (let i = 0; i < 150; i++) client.send('/current/version.txt');
    const texts = new Set();
    for (let i = 0; i < 150; i++) texts.add((await client.reply()).text);
    return [...texts].join();
  };
  t.equal(await burst(), 'one');
  fs.rmSync(at('current'), { recursive: true });
  fs.symlinkSync('next', at('current'));
  await t.resolves(until(async () => (await burst()) === 'two'));
});

t.test('open files are bounded, and closed with the server', async (t) => {
  const sizeBytes = 17_001;
  const dir = scratch(t, Object.fromEntries(range(300).map((i) => [i, Buffer.alloc(sizeBytes, i)])));
  const server = await start(t, { routes: { '/*': { dir } } });
  const client = await connect(t, server);
  const order = [...range(300), 0];
  for (const i of order) client.send(`/${i}`);
  let right = 0;
  for (const i of order) right += (await client.reply()).body.equals(Buffer.alloc(sizeBytes, i));
  t.equal(right, order.length);
  await t.resolves(until(() => countOpen(sizeBytes) <= 256));
  t.ok(countOpen(sizeBytes) > 0);
  await server.close();
  t.equal(countOpen(sizeBytes), 0);
});
