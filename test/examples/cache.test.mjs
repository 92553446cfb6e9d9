// The cache example, through Redis's own client.
import fs from 'node:fs';
import path from 'node:path';
import { run } from 'pentaloop/io';
import t from 'tap';
import {
  connect,
  eachModel,
  lacking,
  noise,
  range,
  root,
  scratch,
  startCli,
  until,
  writeCut,
} from '../support/index.mjs';

async function serveCache(t, options) {
  const example = JSON.parse(fs.readFileSync(path.join(root, 'examples/cache.json'), 'utf8'));
  const config = { ...example, ...options, app: path.join(root, 'examples', example.app), host: '127.0.0.1', port: 0 };
  const dir = scratch(t, { 'config.json': JSON.stringify(config) });
  const server = await startCli(t, ['serve', '--config', path.join(dir, 'config.json')]);
  const raw = async (args, input) =>
    (await run('redis-cli', ['-h', '127.0.0.1', '-p', `${server.port}`, ...args], { input, timeoutMs: 15_000 })).stdout;
  return { server, raw, cli: async (...words) => String(await raw(['--no-raw', ...words])).trim() };
}

const skip = lacking('redis-cli');

await t.test('commands', { skip }, (t) =>
  eachModel(t, async (t, { options }) => {
    const { cli, raw } = await serveCache(t, options);
    t.equal(await cli('PING'), 'PONG');
    t.equal(await cli('SET', 'count', '5'), 'OK');
    await Promise.all(range(3).map(() => raw(['-r', '50', 'INCR', 'count'])));
    t.equal(await cli('GET', 'count'), '"155"');
    t.equal(await cli('DEL', 'count', 'missing'), '(integer) 1');
    t.equal(await cli('GET', 'count'), '(nil)');
  }),
);

t.test('the protocol', { skip }, async (t) => {
  const { server, cli, raw } = await serveCache(t, { model: 'sped' });
  const bytes = noise(300_000);
  await raw(['-x', 'set', 'clé'], bytes);
  t.ok(bytes.equals((await raw(['get', 'clé'])).subarray(0, -1)), 'any bytes');

  await cli('SET', 'padded', '007');
  t.equal(await cli('GET', 'padded'), '"007"');
  t.equal(await cli('INCR', 'padded'), '(error) ERR value is not an integer or out of range');
  t.equal(await cli('SET', 'padded', 'other', 'NX'), '(nil)');
  t.equal(await cli('SET', 'brief', '', 'px', '20'), 'OK');
  await until(async () => (await cli('GET', 'brief')) === '(nil)', 'the key to expire');
  t.match(await cli('SET', 'k', 'v', 'EX'), 'invalid expire time');
  t.match(await cli('GET'), 'wrong number of arguments');
  t.equal(await cli('NO\r\n+OK'), "(error) ERR unknown command 'NO  +OK'");

  const client = await connect(t, server);
  await writeCut(client, Buffer.from('*2\r\n$4\r\nINCR\r\n$1\r\nn\r\n\r\nping hi\r\n'));
  client.write('*1\r\n$4\r\nPING\r\n*1\r\n$x\r\n');
  t.equal(await client.closed(), ':1\r\n$2\r\nhi\r\n+PONG\r\n-ERR Protocol error\r\n');
});
