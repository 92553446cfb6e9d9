// Flags, options, credentials and TLS.
import fs from 'node:fs';
import path from 'node:path';
import { nkeys } from '@nats-io/transport-node';
import { serve } from 'pentaloop';
import t from 'tap';
import {
  appFile,
  request,
  root,
  runCli,
  scratch,
  spawnNode as spawnScript,
  startCli,
  until,
} from '../support/index.mjs';
import { certificates } from '../tls/support.mjs';
import { app, skip, spawnNode, startBroker, startNode, startSystem } from './support.mjs';

const SECRET = 's3cr3t/word';
const plainSource = `import { call } from 'pentaloop';
let context;
export default {
  init: (given) => (context = given),
  http: () => call('a b.*'),
  stages: { 'a b.*': { handle: () => process.ppid + ' of ' + context.workerCount } },
};`;

t.test('mistakes are named before any broker is asked', async (t) => {
  const url = 'nats://127.0.0.1:4222';
  for (const [options, message] of [
    [{ broker: { stages: ['work'] } }, 'broker.url is missing'],
    [{ broker: { url: `http://me:${SECRET}@127.0.0.1`, stages: ['work'] } }, 'broker.url must be a URL'],
    [{ broker: { url, stages: ['work'], pass: [SECRET] } }, 'broker.pass must be a string'],
    [{ broker: { url, stages: ['work'], prefix: 'a.>' } }, 'broker.prefix'],
    [{ broker: { url } }, 'broker.stages'],
    [{ broker: { url, stages: ['work'] }, model: 'amped' }, 'seda'],
    [{ broker: { url, stages: ['nonesuch'] }, data: {} }, /nonesuch.*work, home/],
  ]) {
    const error = await serve({ app, port: 0, workers: 1, ...options }).catch((thrown) => thrown);
    t.match(error, { code: 'ERR_INVALID_OPTION', message });
    t.notMatch(error.stack, SECRET);
  }
  t.match(await runCli(t, ['stage', String(app), 'work']), { code: 2, stderr: '--broker' });
  t.match(await runCli(t, ['stage', String(app), '--broker', url]), { code: 2, stderr: 'stage' });
  t.match(await runCli(t, ['serve', String(app), '--remote', 'work']), { code: 2, stderr: 'broker.url' });
});

t.test('the two commands', { skip }, async (t) => {
  const { port } = await startBroker(t, `authorization { user: me, password: "${SECRET}" }`);
  const url = `nats://me:${encodeURIComponent(SECRET)}@127.0.0.1:${port}`;
  const file = appFile(t, plainSource);
  const flags = ['--broker', url, '--admin-port', '0'];
  const front = await startCli(t, ['serve', file, '--port', '0', '--workers', '1', '--remote', 'a b.*', ...flags]);
  const node = await startNode(t, file, ['a b.*'], {}, [...flags, '--workers', '3']);
  t.equal(front.model, 'seda');
  t.equal((await request(front, '/')).text, `${node.child.pid} of 3`);

  const wrong = await spawnNode(t, file, ['a b.*'], {}, ['--broker', url.replace('@', 'x@')]).exit();
  t.match(wrong, { code: 1, stderr: /127\.0\.0\.1.*Authorization Violation/ }, 'a wrong password ends the start');
  const unknown = await spawnNode(t, file, ['nonesuch'], {}, flags).exit();
  t.match(unknown, { code: 2, stderr: /nonesuch.*a b/ });

  const admins = [node.adminUrl, (await front.logged(/admin on (\S+)/))[1]];
  const pages = admins.flatMap((admin) =>
    ['stats', 'metrics'].map(async (page) => (await fetch(`${admin}/${page}`)).text()),
  );
  const shown = [...(await Promise.all(pages)), ...[front, node, wrong, unknown].map((run) => run.stdout + run.stderr)];
  t.notMatch(shown.join(), 's3cr3t', 'the password shows nowhere');
});

t.test('TLS with a client certificate, and an NKey', { skip }, async (t) => {
  const { issue, root: authority, own } = certificates(t);
  const { certFile, keyFile } = issue('client', { issuer: authority });
  const user = nkeys.createUser();
  const { port } = await startBroker(
    t,
    `tls { cert_file: "${own.certFile}", key_file: "${own.keyFile}", ca_file: "${authority.certFile}", verify: true }
     authorization { users: [{ nkey: ${user.getPublicKey()} }] }`,
  );
  const broker = {
    nkey: Buffer.from(user.getSeed()).toString(),
    tls: { caFile: authority.certFile, certFile, keyFile },
  };
  const url = `tls://127.0.0.1:${port}`;
  const { server, addNode } = await startSystem(t, url, { broker });
  await addNode('secure');
  // A node whose handshake is slow says that it is ready, and connects in the background.
  t.ok(await until(async () => (await request(server, '/call/name')).text === 'secure'));
  await t.rejects(startSystem(t, url), { code: 'ERR_BROKER', message: /certificate/ }, 'an unknown authority');
  const plain = (await startBroker(t)).url.replace('nats:', 'tls:');
  await t.rejects(startSystem(t, plain), { code: 'ERR_BROKER', message: /tls/ }, 'tls:// does not fall back');
});

t.test('prefixes keep two apps on one broker apart', { skip }, async (t) => {
  const { url } = await startBroker(t);
  const [shop, blog] = await Promise.all(
    ['shop', 'my.blog'].map((prefix) => startSystem(t, url, { broker: { prefix } })),
  );
  await shop.addNode('shop');
  t.equal((await request(shop.server, '/call/name')).text, 'shop');
  t.equal((await request(blog.server, '/call/name')).status, 503);
});

t.test('without the client, only remote stages fail, with the install command', async (t) => {
  const dir = scratch(t, { 'app.mjs': plainSource });
  const copy = path.join(dir, 'node_modules/pentaloop');
  fs.unlinkSync(copy);
  for (const name of ['dist', 'package.json'])
    fs.cpSync(path.join(root, name), path.join(copy, name), { recursive: true });
  fs.symlinkSync(path.join(root, 'build'), path.join(copy, 'build'));
  for (const name of fs.readdirSync(path.join(root, 'node_modules')).filter((name) => name !== '@nats-io')) {
    fs.symlinkSync(path.join(root, 'node_modules', name), path.join(dir, 'node_modules', name));
  }
  const run = (...args) =>
    spawnScript(t, [path.join(copy, 'dist/cli/main.js'), 'serve', path.join(dir, 'app.mjs'), '--port', '0', ...args]);
  const failed = await run('--broker', 'nats://127.0.0.1:4222', '--remote', 'a b.*').exit();
  t.match(failed, { code: 1, stderr: /^pentaloop: .*npm install @nats-io\/transport-node@3\.3\n$/ });
  const local = run('--model', 'seda');
  t.ok(await until(() => local.stdout.includes('serving')));
});
