import fs from 'node:fs';
import path from 'node:path';
import t from 'tap';
import { connect, eachModel, request, scratch, start, startProbed, startProbedCli, until } from '../support/index.mjs';
import { collector } from './peers.mjs';

const app = new URL('app.mjs', import.meta.url);
const shared = { state: { sizeBytes: 4096 } };

/** The request, status and size of each line, sorted, since loops deliver apart. */
const entries = (text) =>
  text
    .split('\n')
    .slice(0, -1)
    .map((line) => /^127\.0\.0\.1 - - \[[^\]]+\] (".*" \d+ \S+) \d+\.\d{3}$/.exec(line)?.[1] ?? line)
    .sort();

await eachModel(t, async (t, { options }) => {
  const file = path.join(scratch(t), 'access.log');
  const { server } = await startProbed(t, app, { ...options, shared, accessLog: { file, flushMs: 3_600_000 } });
  const client = await connect(t, server);
  for (const target of ['/large?a', '/fixed', '/stream']) client.send(target);
  for (let i = 0; i < 3; i++) await client.reply();
  client.write('nonsense\r\n\r\n');
  const { body } = await client.reply();
  client.destroy();
  await server.close();
  t.same(entries(fs.readFileSync(file, 'utf8')), [
    `"-" 400 ${body.length}`,
    '"GET /fixed HTTP/1.1" 200 5',
    '"GET /large?a HTTP/1.1" 200 0',
    '"GET /stream HTTP/1.1" 200 -',
  ]);
});

t.test('to a socket, and to standard output', async (t) => {
  const sink = await collector(t);
  const { server } = await startProbed(t, app, { model: 'sped', shared, accessLog: sink.address });
  const { server: cli } = await startProbedCli(t, 'test/io/app.mjs', { model: 'sped', shared, accessLog: true });
  await Promise.all([server, cli].map((target) => request(target, '/fixed')));
  for (const text of [() => sink.text, () => cli.stdout]) {
    await t.resolves(until(() => entries(text()).includes('"GET /fixed HTTP/1.1" 200 5')));
  }
});

t.test('a bad accessLog fails at start', async (t) => {
  const invalid = { code: 'ERR_INVALID_OPTION', message: /accessLog/ };
  for (const accessLog of ['yes', { port: 0 }, { files: 'x' }]) await t.rejects(start(t, app, { accessLog }), invalid);
  const accessLog = { file: path.join(scratch(t), 'gone/access.log') };
  await t.rejects(startProbed(t, app, { shared, accessLog }), { code: 'ENOENT' });
});
