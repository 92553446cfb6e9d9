// Random calls on `req` and `res` give the same bytes, results and order of events under `run` as under `node`.
import assert from 'node:assert/strict';
import fc from 'fast-check';
import t from 'tap';
import { connect, request, spawnNode, until, withClient } from '../support/index.mjs';
import { holds } from '../support/property.mjs';
import { programFile, startProgram } from './support.mjs';

const of = fc.constantFrom;
const body = [of('text', 'text', 'bytes', 'empty', 'view', 'large'), of('utf8', 'latin1', 'utf16le')];
const step = fc.oneof(
  fc.tuple(of('flush', 'cork', 'uncork', 'resume', 'pause', 'headers', 'look', 'count', 'tick', 'turn', 'finish')),
  fc.tuple(of('look', 'tick', 'finish', 'headers', 'scribble')),
  fc.tuple(of('write', 'end', 'end'), ...body),
  fc.tuple(
    of('header', 'header', 'remove'),
    of('X-A', 'x-a', 'Set-Cookie', 'constructor', 'bad name'),
    of('v', 7, ['a', 'b'], 'a\nb'),
  ),
  fc.tuple(of('head'), of(200, 204, 304, 404)),
  fc.tuple(of('listen'), of('req', 'res'), of(0, 1, 2, 3)),
  fc.tuple(of('patch'), of('res'), of('write', 'end', 'writeHead', 'emit')),
  fc.tuple(of('patch'), of('socket'), of('write', 'uncork')),
  fc.tuple(of('patch'), of('req'), of('destroy')),
);
const field = of(
  'Accept: a',
  'accept: b',
  'Cookie: c=1',
  'Set-Cookie: d',
  'X-Y: z',
  'Referer: r',
  '__proto__: p',
  '1: n',
);
const steps = fc.array(step, { maxLength: 7 });
/** The server sees this kind often enough to make a layout of it. */
const USUAL = { method: 'GET', fields: ['Accept: a', 'Cookie: c=1'] };
const requests = fc.oneof(
  fc.record({ method: of('GET', 'GET', 'HEAD'), fields: fc.array(field, { maxLength: 3 }), steps }),
  steps.map((steps) => ({ ...USUAL, steps })),
);

/** The bytes of all the replies, and each request's log. */
async function transcript(where, asker, all, firstId) {
  const logs = [];
  const bytes = await withClient(where, async (client) => {
    for (const [index, { method, fields, steps }] of all.entries()) {
      const lines = ['Host: x', ...fields, `Script: ${JSON.stringify(steps)}`];
      client.write(`${method} /${firstId + index} HTTP/1.1\r\n${lines.join('\r\n')}\r\n\r\n`);
      const ask = async () => (await asker.request(`/${firstId + index}`)).json;
      logs.push(await until(async () => ((await ask()).at(-1)?.startsWith('at last') ? ask() : undefined)));
    }
    client.end();
    return client.closed();
  });
  return { bytes, logs };
}

/** Under `node`, and under `run`. */
async function startBoth(t, name, options) {
  const plain = spawnNode(t, [programFile(name)], options);
  const byRun = await startProgram(t, [programFile(name)], options);
  const [, port] = await until(() => /listening (\d+)/.exec(plain.stdout));
  return [{ host: '127.0.0.1', port: Number(port) }, byRun];
}

t.test('random calls, with the shortcuts on', async (t) => {
  const [byNode, byRun] = await startBoth(t, 'scripted.cjs');

  const askers = [await connect(t, byNode), await connect(t, byRun)];
  let nextId = 100;
  const lines = ['Host: x', ...USUAL.fields, 'Script: []'];
  for (let id = 0; id < nextId; id++) {
    askers[1].write(`GET /${id} HTTP/1.1\r\n${lines.join('\r\n')}\r\n\r\n`);
    await askers[1].reply();
  }
  await holds(t, 250, [fc.array(requests, { minLength: 1, maxLength: 3 })], async (all) => {
    const firstId = (nextId += all.length + 3);
    const [expected, actual] = await Promise.all(
      [byNode, byRun].map((where, at) => transcript(where, askers[at], all, firstId)),
    );
    assert.deepEqual(actual.logs, expected.logs);
    assert.ok(actual.bytes === expected.bytes, 'the bytes differ');
  });

  const { layouts, fields, etags, ...others } = (await request(byRun, '/counts')).json;
  for (const [name, count] of Object.entries(others))
    t.ok(count > 100, `${count} requests took the shortcut for ${name}`);
  t.ok(layouts > 10, `${layouts} scripted requests were read by a layout`);
  t.ok(fields > 10, `${fields} headers were set by the shortcut`);
  t.equal(etags, 0, 'only Express has the one for ETags');
});

const sends = fc.record({
  kind: of('text', 'bytes', 'json'),
  text: fc.string({ unit: 'grapheme', maxLength: 40 }),
  patch: of('', '', '', 'createHash', 'update', 'digest'),
});

for (const ETAG of ['weak', 'strong']) {
  t.test(`the ${ETAG} ETags of Express`, async (t) => {
    const both = await startBoth(t, 'tagged.cjs', { env: { ETAG } });
    const clients = await Promise.all(both.map((where) => connect(t, where)));
    async function agree(target) {
      const replies = await Promise.all(clients.map((client) => client.request(target)));
      const [expected, actual] = replies.map(({ status, headers, text }) => [status, { ...headers, date: '' }, text]);
      assert.equal(expected[0], 200);
      assert.deepEqual(actual, expected);
    }
    await holds(t, 100, [sends], (send) => agree(`/?${new URLSearchParams(send)}`));
    for (const setting of ['own', 'off']) await t.resolves(agree(`/setting/${setting}`), `then set to ${setting}`);
    const { etags } = (await request(both[1], '/counts')).json;
    t.ok(etags > 20, `${etags} took the shortcut`);
  });
}
