import fs from 'node:fs';
import path from 'node:path';
import t from 'tap';
import { connect, request, runCli, startCli, until } from '../support/index.mjs';
import { certificates, secureClient } from '../tls/support.mjs';
import { failsWith, project, takenPort } from './fixtures.mjs';

const base = { app: 'app.mjs', model: 'sped', host: '127.0.0.1', port: 0 };
const withConfig = ['serve', '--config', 'config.json'];
const configured = (t, config, env) => project(t, { 'config.json': JSON.stringify({ ...base, ...config }) }, env);

t.test("the file has serve()'s options, and its app is relative to it", async (t) => {
  const options = project(t, {
    'etc/config.json': JSON.stringify({ ...base, app: './site.mjs', data: { name: 'é' }, limits: { bodyBytes: 1000 } }),
    'etc/site.mjs': 'let name; export default { init: ({ data }) => (name = data.name), http: () => name };',
  });
  const server = await startCli(t, ['serve', '--config', 'etc/config.json'], options);
  t.equal(server.model, 'sped');
  t.equal((await request(server, '/')).text, 'é');
  t.equal((await request(server, '/', { body: 'b'.repeat(1001) })).status, 413);
  const overridden = await startCli(
    t,
    ['serve', 'app.mjs', '--config', 'etc/config.json', '--model', 'amped'],
    options,
  );
  t.same([overridden.model, (await request(overridden, '/')).text], ['amped', 'hello'], 'the command line beats it');
});

// Users keep such files, so config-v1.json is never edited. A later format gets a fixture of its own.
t.test('a stored file of version 1 keeps opening, and means the same', async (t) => {
  const { issue, root, ca, own } = certificates(t);
  const other = issue('other', { issuer: root, names: 'DNS:other.example' });
  const options = project(t, {
    'etc/config.json': fs.readFileSync(new URL('config-v1.json', import.meta.url)),
    'etc/site.mjs': `import { sharedDict } from 'pentaloop/io';
      let data;
      export default {
        init: (context) => (data = context.data),
        http: (req) => ({ json: { data, from: req.remoteAddress, visits: sharedDict('visits').incr('all') } }),
      };`,
    'etc/tls/key.pem': own.key,
    'etc/tls/cert.pem': own.cert,
    'etc/tls/other-key.pem': other.key,
    'etc/tls/other-cert.pem': other.cert,
    'etc/tls/ca.pem': ca,
  });
  const server = await startCli(t, ['serve', '--config', 'etc/config.json'], options);
  t.match(server, { url: /^https:\/\/127\.0\.0\.1:/, model: 'symped', workers: 2 });
  const [, admin] = await server.logged(/admin on (\S+)/);
  t.equal((await request({ url: admin }, '/readyz')).status, 200);

  const proxied = await connect(t, server);
  await proxied.write('PROXY TCP4 192.0.2.7 192.0.2.1 4000 443\r\n');
  const client = await secureClient(t, server, { socket: proxied.socket, ca, servername: 'other.example' });
  const data = { name: 'Zoë', ratio: 0.25, tags: ['a', 'b'] };
  t.same((await client.request('/stored')).json, { data, from: '192.0.2.7', visits: 1 });
  t.equal((await client.request('/', { body: 'b'.repeat(2049) })).status, 413);
  client.destroy();

  server.child.kill('SIGTERM');
  t.equal((await server.exit()).code, 0);
  t.match(fs.readFileSync(path.join(options.cwd, 'etc/access.log'), 'utf8'), '"GET /stored HTTP/1.1" 200');
  t.equal(fs.readdirSync(path.join(options.cwd, 'etc/profiles')).length, 2);
});

t.test('another version is refused, before the options that it may have', async (t) => {
  const later = await runCli(t, withConfig, configured(t, { version: 2, novelty: true }));
  failsWith(t, later, 'config.json has version 2, and this pentaloop reads version 1');
  t.equal(later.code, 2);
  failsWith(t, await runCli(t, withConfig, configured(t, { version: '1' })), "has version '1'");
});

t.test('an access log is relative to the file', async (t) => {
  const config = { ...base, app: '../app.mjs', accessLog: { file: 'access.log' } };
  const options = project(t, { 'etc/config.json': JSON.stringify(config) });
  await request(await startCli(t, ['serve', '--config', 'etc/config.json'], options), '/logged');
  await t.resolves(until(() => fs.readFileSync(path.join(options.cwd, 'etc/access.log'), 'utf8').includes('/logged')));
});

t.test('a file as editors save it', async (t) => {
  const text = `\ufeff${JSON.stringify(base, null, '\t').replaceAll('\n', '\r\n')}\r\n`;
  const server = await startCli(t, withConfig, project(t, { 'config.json': text }));
  t.equal((await request(server, '/')).text, 'hello');
});

t.test('a Unix socket', async (t) => {
  const { cwd } = project(t);
  const file = path.join(cwd, 'app.sock');
  const server = await startCli(t, withConfig, configured(t, { host: undefined, port: undefined, path: file }));
  t.equal(server.url, `unix:${file}`);
  t.equal((await request(server, '/')).text, 'hello');
});

t.test('a bad file is named, and so is a bad option in it', async (t) => {
  for (const text of ['{ "port": 0, }', '', '[]', 'null']) {
    failsWith(t, await runCli(t, withConfig, project(t, { 'config.json': text })), 'config.json');
  }
  failsWith(t, await runCli(t, withConfig, project(t)), 'config.json');
  failsWith(t, await runCli(t, withConfig, configured(t, { limits: { bodyByte: 1 } })), 'limits.bodyByte');
});

t.test('flags beat PORT and HOST, which beat the file', async (t) => {
  const port = await takenPort(t);
  const byEnv = await startCli(
    t,
    withConfig,
    configured(t, { port, host: 'localhost' }, { PORT: '0', HOST: '127.0.0.1' }),
  );
  t.match(byEnv.url, /^http:\/\/127\.0\.0\.1:/);
  const flags = ['--port', '0', '--host', '127.0.0.1'];
  const byFlag = await startCli(
    t,
    [...withConfig, ...flags],
    configured(t, {}, { PORT: `${port}`, HOST: 'localhost' }),
  );
  t.match(byFlag.url, /^http:\/\/127\.0\.0\.1:/);
  failsWith(t, await runCli(t, withConfig, configured(t, {}, { PORT: `${port}` })), new RegExp(`EADDRINUSE|${port}`));
});

t.test('an empty PORT or HOST is unset, and a bad one is named', async (t) => {
  const server = await startCli(t, withConfig, configured(t, {}, { PORT: '', HOST: '' }));
  t.match(server.url, /^http:\/\/127\.0\.0\.1:/);
  failsWith(t, await runCli(t, withConfig, configured(t, {}, { PORT: 'eighty' })), /port/i);
});
