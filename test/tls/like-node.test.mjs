// What node:tls takes as key, cert and ca, and whom it trusts.
import { execFileSync } from 'node:child_process';
import { createPrivateKey } from 'node:crypto';
import path from 'node:path';
import tls from 'node:tls';
import { connect } from 'pentaloop/io';
import t from 'tap';
import { eachModel, scratch, spawnNode, start } from '../support/index.mjs';
import { certificates, httpApp, secureClient } from './support.mjs';

const { issue, root, ca, own } = certificates(t);
const [rsa, ec] = [{ rsaBits: 2048 }, {}].map((options, i) =>
  issue(['rsa', 'ec'][i], { issuer: issue(`middle${i}`, { issuer: root, signs: true }), ...options }),
);
const app = { http: () => 'hello' };
const locked = ({ key }, passphrase) =>
  createPrivateKey(key).export({ type: 'pkcs8', format: 'pem', cipher: 'aes-256-cbc', passphrase });
const viewOf = (text) => new DataView(new TextEncoder().encode(`xx${text}`).buffer, 2);

async function servesBoth(t, server, more) {
  for (const maxVersion of ['TLSv1.2', 'TLSv1.3']) {
    for (const [sigalgs, wanted] of Object.entries({ 'RSA-PSS+SHA256': rsa, 'ECDSA+SHA256': ec })) {
      const { socket } = await secureClient(t, server, { ca, sigalgs, maxVersion, ...more });
      t.equal(socket.getPeerCertificate().fingerprint256, wanted.x509.fingerprint256, `${maxVersion} ${sigalgs}`);
      socket.destroy();
    }
  }
}

const both = { key: [rsa.key, ec.key], cert: [rsa.cert, ec.cert] };
await t.test('each client gets the type of key that it supports', (t) =>
  eachModel(t, async (t, { options }) => servesBoth(t, await start(t, httpApp, { ...options, tls: both }))),
);

const forms = {
  'in another order': { key: [ec.key, rsa.key], cert: both.cert },
  'in one text': { key: both.key.join(''), cert: both.cert.join('') },
  'as views': { key: both.key.map(viewOf), cert: both.cert.map(viewOf) },
  'with passphrases': {
    key: [{ pem: locked(rsa, 'own'), passphrase: 'own' }, { pem: Buffer.from(locked(ec, 'shared')) }],
    passphrase: 'shared',
    cert: both.cert,
  },
};
for (const [name, given] of Object.entries(forms)) {
  await t.test(name, async (t) => servesBoth(t, await start(t, app, { tls: given })));
}

await t.test('for a host of sni', async (t) => {
  const server = await start(t, app, { tls: { ...own.identity, sni: { localhost: both } } });
  await servesBoth(t, server, { servername: 'localhost' });
});

await t.test('the other labels of a certificate', async (t) => {
  const { port } = await start(t, app, { tls: own.identity });
  const marked = (flag) => String(execFileSync('openssl', ['x509', '-in', root.certFile, flag, 'serverAuth']));
  const reach = async (ca) => (await connect({ host: '127.0.0.1', port, tls: { ca } })).destroy();
  await t.resolves(reach(ca.replaceAll(' CERTIFICATE', ' X509 CERTIFICATE')));
  await t.resolves(reach(marked('-addtrust')));
  await t.rejects(reach(marked('-addreject')), { code: 'ERR_TLS_CERT_INVALID' });
});

await t.test("connect trusts what Node's client trusts", async (t) => {
  const { port } = await start(t, app, { tls: own.identity });
  const dir = scratch(t, { 'damaged.pem': ca + ca.slice(0, 200), 'empty/nothing': '' });
  const verdicts = async (flags, env, between = '') => {
    const source = `const target = { host: '127.0.0.1', port: ${port} };
      const ours = () => require('pentaloop/io').connect({ ...target, tls: true });
      const nodes = () => new Promise((resolve, reject) => tls.connect(target, resolve).on('error', reject));
      const verdict = (dial) => dial().then(() => 'trusted', (error) => error.code.replace(/^UNABLE_TO_.*/, 'refused'));
      verdict(ours).then(async () => {
        ${between};
        process.stdout.write([await verdict(nodes), await verdict(ours)].join(), () => process.exit());
      });`;
    return (await spawnNode(t, [...flags, '-e', source], { env }).exit()).stdout;
  };
  const trusted = 'trusted,trusted';
  const refused = 'refused,refused';
  const system = { SSL_CERT_FILE: root.certFile, SSL_CERT_DIR: path.join(dir, 'empty') };
  t.equal(await verdicts([], {}), refused);
  t.equal(await verdicts(['--use-openssl-ca'], system), trusted);
  t.equal(await verdicts([], { ...system, NODE_OPTIONS: '--use-openssl-ca' }), trusted);
  t.equal(await verdicts([], { NODE_EXTRA_CA_CERTS: path.join(dir, 'damaged.pem') }), trusted);
  t.equal(await verdicts([], { NODE_EXTRA_CA_CERTS: dir }), refused);
  const [nodes, ours] = (await verdicts([], system)).split(',');
  t.equal(ours, nodes, "the system's, without a flag");
  if (process.allowedNodeEnvironmentFlags.has('--use-system-ca')) {
    t.equal(await verdicts(['--use-system-ca'], system), trusted);
  }
  if (tls.setDefaultCACertificates) {
    t.equal(await verdicts([], {}, `tls.setDefaultCACertificates([${JSON.stringify(ca)}])`), trusted);
  }
});
