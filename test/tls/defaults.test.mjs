// The defaults of node:tls hold for every kind of TLS here. What plain `node` does with them is the measure.
import { once } from 'node:events';
import path from 'node:path';
import tls from 'node:tls';
import { connect } from 'pentaloop/io';
import t from 'tap';
import { appFile, scratch, spawnCli, spawnNode, start, underModels, until } from '../support/index.mjs';
import { certificates, httpApp, secureClient } from './support.mjs';

const { ca, own } = certificates(t);
const AES_256 = 'TLS_AES_256_GCM_SHA384:ECDHE-ECDSA-AES256-GCM-SHA384';
const v12 = { maxVersion: 'TLSv1.2' };

/** Each can do one thing only. */
const peers = {
  'AES-128, 1.2': { ...v12, ciphers: 'ECDHE-ECDSA-AES128-GCM-SHA256' },
  'AES-256, 1.2': { ...v12, ciphers: 'ECDHE-ECDSA-AES256-GCM-SHA384' },
  'AES-128, 1.3': { ciphers: 'TLS_AES_128_GCM_SHA256' },
  'AES-256, 1.3': { ciphers: 'TLS_AES_256_GCM_SHA384' },
  X25519: { ciphers: 'TLS_AES_256_GCM_SHA384', ecdhCurve: 'X25519' },
};
const oldPeer = { ...v12, ciphers: 'ECDHE-ECDSA-AES256-SHA' };
const all = Object.keys(peers);

/** A change to the defaults, and the peers that it shuts out. */
const changes = [
  ['DEFAULT_CIPHERS', AES_256, ['AES-128, 1.2', 'AES-128, 1.3']],
  ['DEFAULT_CIPHERS', 'TLS_AES_256_GCM_SHA384', ['AES-128, 1.2', 'AES-256, 1.2', 'AES-128, 1.3']],
  ['DEFAULT_MIN_VERSION', 'TLSv1.3', ['AES-128, 1.2', 'AES-256, 1.2']],
  ['DEFAULT_MAX_VERSION', 'TLSv1.2', ['AES-128, 1.3', 'AES-256, 1.3', 'X25519']],
  ['DEFAULT_ECDH_CURVE', 'P-256', ['X25519']],
];
const stock = Object.fromEntries(changes.map(([name]) => [name, tls[name]]));

/** The cipher that a client gets, or false. */
const cipherAt = (t, server, options) =>
  secureClient(t, server, { ca, ...options }).then(
    (client) => [client.socket.getCipher().name, client.destroy()][0],
    (error) => {
      if (!/^ERR_SSL_.*ALERT/.test(error.code)) throw error;
      return false;
    },
  );

async function refusedBy(t, server) {
  const ciphers = await Promise.all(all.map((name) => cipherAt(t, server, peers[name])));
  return all.filter((_, i) => !ciphers[i]);
}

async function whileChanged(name, value, block) {
  tls[name] = value;
  try {
    return await block();
  } finally {
    Object.assign(tls, stock);
  }
}

/** Under node and under run: for each server of a program, the cipher that each peer gets. `make()` makes a server. */
async function compare(t, servers, { env, flags = [], runFlags = [] } = {}) {
  const source = `const tls = require('node:tls');
    const identity = ${JSON.stringify(own.identity)};
    const make = (options) => require('node:https').createServer({ ...identity, ...options });
    const reset = () => Object.assign(tls, ${JSON.stringify(stock)});
    const listen = (server) => new Promise((done) => server.listen(0, '127.0.0.1', () => done(server.address().port)));
    (async () => {
      const ports = [];
      ${servers.map((each) => `{ let server; ${each}; ports.push(await listen(server)); reset(); }`).join('\n')}
      if (!Number(process.env.PENTALOOP_WORKER_ID)) console.log(JSON.stringify(ports));
    })();`;
  const script = path.join(scratch(t, { 'a.cjs': source }), 'a.cjs');
  const programs = [
    spawnNode(t, [...flags, script], { env }),
    spawnNode(t, [...flags, 'dist/cli/main.js', 'run', ...runFlags, script], { env }),
  ];
  const preferring128 = { ciphers: 'TLS_AES_128_GCM_SHA256:TLS_AES_256_GCM_SHA384' };
  const clients = Object.entries({ ...peers, oldPeer, preferring128 });
  const seen = [];
  for (const program of programs) {
    await until(() => program.stdout.includes('\n') || program.done);
    const rows = JSON.parse(program.stdout).map(async (port) =>
      Object.fromEntries(
        await Promise.all(clients.map(async ([name, each]) => [name, await cipherAt(t, { port }, each)])),
      ),
    );
    seen.push(await Promise.all(rows));
  }
  servers.forEach((each, i) => t.strictSame(seen[1][i], seen[0][i], each));
  return { refused: seen[1].map((row) => all.filter((name) => !row[name])), run: programs[1] };
}

for (const runFlags of [[], ['--offload', '/slow', '--workers', '2']]) {
  await t.test(`run ${runFlags.join(' ')} reads them when Node does`, async (t) => {
    const moments = changes.flatMap(([name, value, refused]) => {
      const change = `tls.${name} = '${value}'`;
      return [
        [`${change}; server = make()`, refused],
        [`${change}; server = make(); reset()`, refused],
        [`server = make(); ${change}`, []],
        [
          `server = make(); await listen(server); ${change}; server.setSecureContext(identity); server.close()`,
          refused,
        ],
      ];
    });
    moments.push([`tls.DEFAULT_MIN_VERSION = 'TLSv1.3'; server = make({ minVersion: 'TLSv1.2' })`, []]);
    moments.push(['server = make({ honorCipherOrder: false })', []]);
    const servers = moments.map(([source]) => source);
    const { refused, run } = await compare(t, servers, { runFlags });
    t.strictSame(
      refused,
      moments.map(([, expected]) => expected),
    );
    t.notMatch(run.stderr, 'Node itself serves');
  });
}

await t.test("run follows Node's flags, and an OpenSSL config", async (t) => {
  const config = `nodejs_conf = init\nopenssl_conf = init\n[init]\nssl_conf = ssl\n[ssl]\nsystem_default = policy
    [policy]\nGroups = P-256\nMaxProtocol = TLSv1.2\nCiphersuites = TLS_AES_128_GCM_SHA256\n`;
  const OPENSSL_CONF = path.join(scratch(t, { config }), 'config');
  for (const [how, expected] of [
    [{ flags: [`--tls-cipher-list=${AES_256}`] }, changes[0][2]],
    [{ env: { NODE_OPTIONS: '--tls_min_v1.3' } }, changes[2][2]],
    [{ env: { NODE_OPTIONS: '--tls-max-v1.2' } }, changes[3][2]],
    [{ env: { OPENSSL_CONF } }, ['X25519']],
  ]) {
    const { refused, run } = await compare(t, ['server = make()'], how);
    t.strictSame(refused, [expected], JSON.stringify(how));
    t.notMatch(run.stderr, 'Node itself serves');
  }
});

await t.test('run leaves to Node what it cannot tell', async (t) => {
  const { refused, run } = await compare(t, [
    'server = make(); server.setTicketKeys(Buffer.alloc(48))',
    `const create = tls.createSecureContext;
     tls.createSecureContext = (options) => create({ ...options, ciphers: '${AES_256}' }); server = make()`,
  ]);
  t.strictSame(refused, [[], changes[0][2]]);
  t.ok(await run.logged(/has called setTicketKeys[^]*createSecureContext\(\) has been replaced/));
});

await t.test('serve() takes those of the program that calls it', async (t) => {
  const serve = (more) => start(t, { http: () => 'hello' }, { tls: { ...own.identity, ...more } });
  for (const [name, value, refused] of changes) {
    t.strictSame(await refusedBy(t, await whileChanged(name, value, serve)), refused, `${name} ${value}`);
  }
  const explicit = await whileChanged('DEFAULT_MIN_VERSION', 'TLSv1.3', () => serve({ minVersion: 'TLSv1.2' }));
  t.strictSame(await refusedBy(t, explicit), [], 'the option beats its default');
  for (const list of [stock.DEFAULT_CIPHERS, 'ALL']) {
    const server = await whileChanged('DEFAULT_CIPHERS', list, serve);
    t.equal(await cipherAt(t, server, { ...v12, ciphers: 'ALL:!AESGCM:!CHACHA20' }), false, 'no list widens it');
  }
  for (const [name, value] of Object.entries({ DEFAULT_CIPHERS: 'AES256-SHA', DEFAULT_ECDH_CURVE: 'none' })) {
    await t.rejects(whileChanged(name, value, serve), { code: 'ERR_INVALID_OPTION', message: new RegExp(name) });
  }
  await t.rejects(whileChanged('DEFAULT_MAX_VERSION', 'TLSv1.1', serve), /neither TLS 1.2 nor TLS 1.3/);
});

await t.test('and those that an app sets as it loads', (t) =>
  underModels(t, ['sped', 'symped-process', 'amped'], async (t, { options }) => {
    const source = `import tls from 'node:tls';
      tls.DEFAULT_CIPHERS = '${AES_256}';
      export default { http: () => 'hello' };`;
    const serve = () => start(t, appFile(t, source), { ...options, tls: own.identity });
    const server = await whileChanged('DEFAULT_ECDH_CURVE', 'P-256', serve);
    t.strictSame(await refusedBy(t, server), [...changes[0][2], 'X25519']);
  }),
);

await t.test('and NODE_OPTIONS', async (t) => {
  const config = { host: '127.0.0.1', port: 0, model: 'sped', tls: own.identity };
  const file = path.join(scratch(t, { 'config.json': JSON.stringify(config) }), 'config.json');
  const env = { NODE_OPTIONS: `--tls-min-v1.3 --tls-cipher-list=${AES_256}` };
  const run = spawnCli(t, ['serve', httpApp.pathname, '--config', file], { env });
  const [, port] = await until(() => /:(\d+)/.exec(run.stdout));
  t.strictSame(await refusedBy(t, { port: Number(port) }), changes[1][2]);
});

await t.test('connect() takes them as they are at each call', async (t) => {
  const ports = {};
  for (const name of all) {
    const server = tls.createServer({ ...own.identity, ...peers[name] }, (socket) =>
      socket.on('error', () => {}).end(),
    );
    await once(server.listen(0, '127.0.0.1'), 'listening');
    t.teardown(() => server.close());
    ports[name] = server.address().port;
  }
  async function unreachable() {
    const tries = all.map((name) => connect({ host: '127.0.0.1', port: ports[name], tls: { ca } }));
    const results = await Promise.allSettled(tries);
    for (const { value } of results) value?.destroy();
    return all.filter((_, i) => results[i].reason?.code === 'ERR_TLS_FAILED');
  }
  t.strictSame(await unreachable(), []);
  for (const [name, value, refused] of changes) {
    t.strictSame(await whileChanged(name, value, unreachable), refused, `${name} ${value}`);
  }
  t.strictSame(await unreachable(), []);
});
