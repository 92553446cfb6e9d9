// Runs the examples as their first lines say to.
import { createHash } from 'node:crypto';
import path from 'node:path';
import { gunzipSync } from 'node:zlib';
import t from 'tap';
import { connect, request, scratch, startCli, underModels } from '../support/index.mjs';

const serve = (t, name, ...flags) => startCli(t, ['serve', `examples/${name}.ts`, '--port', '0', ...flags]);

t.test('hello', async (t) => {
  // A busy machine can stall any worker, and the report would go to standard error.
  const dir = scratch(t, { 'config.json': JSON.stringify({ timeouts: { stallMs: 0 } }) });
  const server = await serve(t, 'hello', '--config', path.join(dir, 'config.json'));
  t.equal(await (await fetch(server.url)).text(), 'Hello, world!\n');
  t.equal((await request(server, '/health')).text, 'ok');
  t.same((await request(server, '/hello/J%C3%BCrgen')).json, { hello: 'Jürgen' });
  t.same((await request(server, '/echo', { body: '{"a":1}' })).json, { a: 1 });
  t.equal(server.stderr, '');
});

t.test('tcp-echo', async (t) => {
  const client = await connect(t, await serve(t, 'tcp-echo'));
  t.match(await client.line(), 'quit');
  client.write('one\ntwo\r\nquit\r\n');
  t.equal(await client.closed(), 'one\ntwo\nLines echoed: 2\n');
});

t.test('events', async (t) => {
  const server = await serve(t, 'events');
  t.match((await request(server, '/')).text, "EventSource('/events')");
  const client = await connect(t, server);
  client.send('/events', { headers: { 'Last-Event-ID': '41' } });
  const head = await client.head();
  t.equal(head.headers['content-type'], 'text/event-stream');
  for (const id of [42, 43]) t.match(String(await client.chunk()), new RegExp(`^id: ${id}\ndata: \\d{4}-\\S+Z\n\n$`));
  server.child.kill('SIGTERM');
  await t.resolves(client.body(head), 'the stream ends properly at shutdown');
  t.has(await server.exit(), { code: 0 });
});

t.test('pipeline', (t) =>
  underModels(t, ['seda', 'sped'], async (t, { model }) => {
    const server = await serve(t, 'pipeline', '--model', model);
    const records = ['{"a":1}', '["é"]'];
    const sha256 = (text) => createHash('sha256').update(text).digest('hex');
    const expected = records.map((record) => `{"record":${record},"sha256":"${sha256(record)}"}\n`).join('');
    for (const body of [records.join('\n'), `\ufeff${records.join('\r\n')}\r\n`]) {
      t.equal(String(gunzipSync((await request(server, '/records', { body })).body)), expected);
    }
    const refused = await request(server, '/records', { body: '{}\nnot JSON\n' });
    t.same([refused.status, refused.json], [400, { error: 'line 2 is not JSON' }]);
  }),
);
