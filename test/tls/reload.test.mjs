import fs from 'node:fs';
import path from 'node:path';
import { fileURLToPath } from 'node:url';
import t from 'tap';
import { eachModel, range, scratch, start, startCli, until } from '../support/index.mjs';
import { certificates, httpApp, secureClient, subjectOf } from './support.mjs';

const { issue, root, ca, own } = certificates(t);
const renewed = issue('renewed', { issuer: root });
/** An old loop closes a connection that has been idle this long, as a busy one is if this thread is paused. */
const IDLE_MS = 200;

async function subjectAt(t, server) {
  const client = await secureClient(t, server, { ca });
  const subject = subjectOf(client);
  client.destroy();
  return subject;
}

await eachModel(t, async (t, variant) => {
  const dir = scratch(t, own.identity);
  const [keyFile, certFile] = ['key', 'cert'].map((name) => path.join(dir, name));
  const timeouts = { graceMs: 60_000 };
  const server = await start(t, httpApp, { ...variant.options, timeouts, tls: { keyFile, certFile } });
  const idle = await secureClient(t, server, { ca });
  await idle.request('/');

  fs.writeFileSync(certFile, renewed.cert);
  await t.rejects(server.reload(), {
    code: 'ERR_INVALID_OPTION',
    message: /tls.keyFile .* not the key of tls.certFile/,
  });
  t.equal(await subjectAt(t, server), 'server', 'a bad certificate leaves the old one serving');

  let running = true;
  const busy = range(2).map(async () => {
    for (let client, askedAt; running;) {
      const idleSince = client ? askedAt : performance.now();
      client ??= await secureClient(t, server, { ca });
      askedAt = performance.now();
      const reply = await client.request('/').catch((error) => {
        const wasIdle = !variant.asymmetric && performance.now() - idleSince >= IDLE_MS;
        if (!wasIdle || error.code !== 'CLOSED_EARLY') throw error;
      });
      if (!reply || reply.headers.connection === 'close') client = void client.destroy();
    }
  });
  fs.writeFileSync(keyFile, renewed.key);
  await server.reload();
  await until(async () => (await subjectAt(t, server)) === 'renewed');
  const stale = await secureClient(t, server, { ca, session: await idle.session });
  t.same([stale.socket.isSessionReused(), subjectOf(stale)], [false, 'renewed'], 'old tickets have lapsed');

  if (variant.asymmetric) t.equal((await idle.request('/')).text, 'hello', 'the loop stays, and so do its connections');
  else t.same([await idle.closed(), idle.error], ['', undefined], 'an idle connection does not keep an old loop');
  running = false;
  await t.resolves(Promise.all(busy), 'no request was lost');
});

await t.test('a config file names the files, from its own folder', async (t) => {
  const tls = { keyFile: 'key', certFile: 'cert', sni: { localhost: { keyFile: 'key', certFile: './cert' } } };
  const config = { app: fileURLToPath(httpApp), model: 'sped', host: '127.0.0.1', port: 0, tls };
  const dir = scratch(t, { ...own.identity, 'config.json': JSON.stringify(config) });
  const server = await startCli(t, ['serve', '--config', path.join(dir, 'config.json')]);
  t.match(server.url, /^https:/);
  t.equal(await subjectAt(t, server), 'server');
  for (const name of ['key', 'cert']) fs.writeFileSync(path.join(dir, name), renewed[name]);
  server.child.kill('SIGHUP');
  await until(async () => (await subjectAt(t, server)) === 'renewed');
});
