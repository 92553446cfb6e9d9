// Large work must not keep small work waiting. The tests compare the order of replies, never their times.
import path from 'node:path';
import t from 'tap';
import { KiB, MiB, noise, range, scratch, startProbed, until } from '../support/index.mjs';
import { ask } from './support.mjs';

const APP = `import { Readable } from 'node:stream';
  import { readFileSync } from 'node:fs';
  import { attach, note } from '${new URL('../support/probe.mjs', import.meta.url)}';
  const read = (name) => readFileSync(new URL(name, import.meta.url));
  const [large, small, headers] = [read('0.txt'), read('small.txt'), { 'Content-Type': 'text/plain' }];
  export default {
    init: attach,
    before: (req) => void note('asked', { path: req.path }),
    routes: {
      '/whole/:n': () => ({ headers, body: large }),
      '/streamed/:n': () => ({ headers, body: Readable.from([large]) }),
      '/file/:n': (req) => ({ file: req.params.n + '.txt' }),
      '/small': () => ({ headers, body: small }),
    },
  };`;
const COUNT = 4;
const textOf = (sizeBytes) => noise(sizeBytes / 2).toString('hex');
const [large, small] = [textOf(8 * MiB), textOf(52 * KiB)];
const dir = scratch(t, {
  'app.mjs': APP,
  'small.txt': small,
  ...Object.fromEntries(range(COUNT).map((n) => [`${n}.txt`, large])),
});

for (const [kind, smallTarget] of [
  ['whole', '/small'],
  ['streamed', '/small'],
  ['file', '/file/small'],
]) {
  t.test(`a small body overtakes large ones: ${kind}`, async (t) => {
    const options = { model: 'sped', compress: true, timeouts: { stallMs: 0 } };
    const { server, journal } = await startProbed(t, path.join(dir, 'app.mjs'), options);
    const replies = range(COUNT).map((n) => ask(server, `/${kind}/${n}`, 'gzip'));
    await until(() => journal.all('asked').length === COUNT);
    const before = server.stats().requests;
    const overtaking = await ask(server, smallTarget, 'gzip');
    // The head of a stream leaves at once, and that of a whole body when all of it has been compressed.
    if (kind !== 'streamed') t.same([before, server.stats().requests], [0, 1]);
    t.equal(await Promise.race([...replies, 'none has ended']), 'none has ended');
    t.ok(overtaking.encoding === 'gzip' && overtaking.plain === small);
    t.ok((await Promise.all(replies)).every(({ encoding, plain }) => encoding === 'gzip' && plain === large));
  });
}
