// The size of a compressed reply must not give a secret away (BREACH).
import { fileURLToPath } from 'node:url';
import t from 'tap';
import { range, startProbed } from '../support/index.mjs';
import { text } from './app.mjs';
import { ask, encodings } from './support.mjs';

const app = fileURLToPath(new URL('app.mjs', import.meta.url));
const { server } = await startProbed(t, app, { model: 'sped', compress: true, timeouts: { stallMs: 0 } });
const user = { Cookie: 'sid=1' };
const crossSite = { 'Sec-Fetch-Site': 'cross-site' };
const MADE = ['/text', '/text?size=100000', '/stream', '/staged', '/express/send'];

t.test("what another site asks for in the user's name is not compressed", async (t) => {
  for (const target of MADE) {
    for (const credentials of [user, { Authorization: 'Basic dTpw' }]) {
      const reply = await ask(server, target, 'gzip', { ...credentials, ...crossSite });
      t.hasStrict(reply, { status: 200, encoding: undefined, headers: { vary: 'Accept-Encoding' } }, target);
    }
  }
});

t.test('everything else is', async (t) => {
  for (const [target, headers] of [
    ['/text', crossSite],
    ['/text', { ...crossSite, Authorization: 'Bearer token' }],
    ['/text', { ...user, 'Sec-Fetch-Site': 'same-origin' }],
    ['/fixed', { ...user, ...crossSite }],
  ]) {
    t.has(await ask(server, target, 'gzip', headers), { encoding: 'gzip' }, JSON.stringify(headers));
  }
});

for (const encoding of encodings) {
  t.test(`a user's reply is padded: ${encoding}`, async (t) => {
    const sizeOf = async (target, headers) => (await ask(server, target, encoding, headers)).body.length;
    for (const [route, least] of [
      ['/text', 2000],
      ['/text', 100_000],
      ['/stream', 2000],
    ]) {
      const added = [];
      for (const size of range(12).map((n) => least + n)) {
        const reply = await ask(server, `${route}?size=${size}`, encoding, user);
        t.ok(reply.encoding === encoding && reply.plain === text(size));
        added.push(reply.body.length - (await sizeOf(`${route}?size=${size}`)));
      }
      t.ok(Math.max(...added) - Math.min(...added) > 16, `${route} grows by ${added}`);
    }
    t.has(await ask(server, '/stream?size=0', encoding, user), { status: 200, plain: '' });
    const { headers } = await ask(server, '/text', encoding, { ...user, method: 'HEAD' });
    t.equal(Number(headers['content-length']), await sizeOf('/text', user), 'the same body has the same length');
    t.equal(await sizeOf('/fixed', user), await sizeOf('/fixed'), 'a fixed reply has no padding');
  });
}
