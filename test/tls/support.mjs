import { execFile, execFileSync } from 'node:child_process';
import { X509Certificate } from 'node:crypto';
import { once } from 'node:events';
import fs from 'node:fs';
import path from 'node:path';
import tls from 'node:tls';
import { Client, scratch, within } from '../support/index.mjs';

export const httpApp = new URL('./apps/http.mjs', import.meta.url);
export const tcpApp = new URL('./apps/tcp.mjs', import.meta.url);

const EC = ['-algorithm', 'EC', '-pkeyopt', 'ec_paramgen_curve:P-256'];

/** `ca` is the one command that takes past dates in every version. */
function signedLongAgo(dir, { certFile, keyFile }) {
  fs.writeFileSync(path.join(dir, 'issued'), '');
  fs.writeFileSync(
    path.join(dir, 'config'),
    '[own]\ndatabase=issued\nserial=serial\npolicy=names\n[names]\nCN=supplied\n',
  );
  const setup = '-config config -name own -batch -notext -rand_serial -md sha256 -outdir .'.split(' ');
  const dates = ['-startdate', '200101000000Z', '-enddate', '200102000000Z'];
  return ['ca', ...setup, ...dates, '-cert', certFile, '-keyfile', keyFile];
}

/**
 * Returns `issue(name, options)`, which makes a key and its certificate with the openssl command. Without an
 * `issuer` that is self-signed. `cert` is the chain up to the root, and `identity` goes into the option tls.
 */
export function authority(t) {
  const dir = scratch(t);
  const openssl = (...args) => execFileSync('openssl', args, { cwd: dir, stdio: 'pipe' });
  return (name, { issuer, signs, names = 'DNS:localhost,IP:127.0.0.1', days = 2, rsaBits } = {}) => {
    const [keyFile, certFile] = ['key', 'crt'].map((extension) => path.join(dir, `${name}.${extension}`));
    fs.writeFileSync(
      path.join(dir, 'extensions'),
      signs ? 'basicConstraints=critical,CA:TRUE' : `subjectAltName=${names}`,
    );
    openssl(
      'genpkey',
      ...(rsaBits ? ['-algorithm', 'RSA', '-pkeyopt', `rsa_keygen_bits:${rsaBits}`] : EC),
      '-out',
      keyFile,
    );
    openssl('req', '-new', '-key', keyFile, '-subj', `/CN=${name}`, '-out', 'request');
    const signer = issuer ? ['-CA', issuer.certFile, '-CAkey', issuer.keyFile] : ['-signkey', keyFile];
    const command = days < 0 ? signedLongAgo(dir, issuer) : ['x509', '-req', '-days', days, ...signer];
    const own = String(openssl(...command, '-in', 'request', '-extfile', 'extensions'));
    const [key, cert] = [fs.readFileSync(keyFile, 'utf8'), own + (issuer?.issuer ? issuer.cert : '')];
    fs.writeFileSync(certFile, cert);
    return { key, cert, keyFile, certFile, issuer, identity: { key, cert }, x509: new X509Certificate(own) };
  };
}

/** A root, and a certificate for localhost that it has signed. */
export function certificates(t) {
  const issue = authority(t);
  const root = issue('root', { signs: true });
  return { issue, root, ca: root.cert, own: issue('server', { issuer: root }) };
}

/** A Client over node:tls, which is closed when the test `t` ends. `session` resolves with its first ticket. */
export async function secureClient(t, { port }, options) {
  const socket = tls.connect({ host: '127.0.0.1', port, ...options }).setNoDelay();
  t.teardown(() => socket.destroy());
  const client = new Client(socket);
  client.session = new Promise((resolve) => socket.once('session', resolve));
  await within(once(socket, 'secureConnect'), 'a handshake');
  return client;
}

export const subjectOf = (client) => client.socket.getPeerCertificate().subject.CN;

/** Resolves with a program's exit code and output. Its input stays open, so it is the server that ends things. */
export function runProgram(file, args, input = '') {
  return new Promise((resolve) => {
    const done = (error, stdout, stderr) => resolve({ code: error ? error.code : 0, stdout, stderr });
    execFile(file, args, { timeout: 15_000 }, done)
      .stdin.on('error', () => {})
      .write(input);
  });
}
