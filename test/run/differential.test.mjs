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
  fc.tuple(of('look', 'tick', 'finish')),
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
const requests = fc.record({
  method: of('GET', 'GET', 'HEAD'),
  fields: fc.array(field, { maxLength: 3 }),
  steps: fc.array(step, { maxLength: 7 }),
});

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

t.test('random calls, with the shortcuts on', async (t) => {
  const file = programFile('scripted.cjs');
  const plain = spawnNode(t, [file]);
  const byNode = { host: '127.0.0.1', port: Number((await until(() => /listening (\d+)/.exec(plain.stdout)))[1]) };
  const byRun = await startProgram(t, [file]);

  const askers = [await connect(t, byNode), await connect(t, byRun)];
  let nextId = 0;
  await holds(t, 250, [fc.array(requests, { minLength: 1, maxLength: 3 })], async (all) => {
    const firstId = (nextId += all.length + 3);
    const [expected, actual] = await Promise.all(
      [byNode, byRun].map((where, at) => transcript(where, askers[at], all, firstId)),
    );
    assert.deepEqual(actual.logs, expected.logs);
    assert.ok(actual.bytes === expected.bytes, 'the bytes differ');
  });

  const counts = (await request(byRun, '/counts')).json;
  for (const [name, count] of Object.entries(counts))
    t.ok(count > 100, `${count} requests took the shortcut for ${name}`);
});
