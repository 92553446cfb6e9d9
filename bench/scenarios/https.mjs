// Peak HTTPS rates, from wrk: TLS 1.3 with AES-256-GCM and a P-256 certificate.
import { execFileSync } from 'node:child_process';
import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { get } from 'node:https';
import { join } from 'node:path';
import { buffer } from 'node:stream/consumers';
import { HELLO, LARGE } from '../apps/work.mjs';
import { wrk } from '../harness/measures.mjs';
import { nginx, node, pentaloop } from '../harness/subjects.mjs';

const CIPHER = 'TLS_AES_256_GCM_SHA384';
/** Each run of wrk begins with 128 handshakes, which can take a third of a second. */
const SHORTEST_MS = 2000;

/**
 * @param {string} dir A subject's folder.
 * @returns {{ keyFile: string, certFile: string }}
 */
function certificateIn(dir) {
  const [keyFile, certFile] = [join(dir, 'key.pem'), join(dir, 'cert.pem')];
  const command = 'req -x509 -nodes -newkey ec -pkeyopt ec_paramgen_curve:P-256 -subj /CN=localhost'.split(' ');
  if (!existsSync(certFile))
    execFileSync('openssl', [...command, '-keyout', keyFile, '-out', certFile], { stdio: 'pipe' });
  return { keyFile, certFile };
}

/** @type {(model: string) => import('../harness/types.mjs').Subject} */
const secured = (model) => ({
  ...pentaloop('apps/http.mjs', { model }),
  command: (place) => pentaloop('apps/http.mjs', { model, config: { tls: certificateIn(place.dir) } }).command(place),
});

/**
 * wrk, after a check that every subject does the same job with the same cipher.
 * @param {string} path
 * @param {string | Buffer} body
 * @returns {import('../harness/types.mjs').Measure}
 */
function checked(path, body) {
  const measure = wrk({ scheme: 'https', path });
  /** @type {import('../harness/types.mjs').Measure} */
  const checkFirst = async (server, context) => {
    const ca = readFileSync(certificateIn(server.dir).certFile);
    const options = { host: '127.0.0.1', servername: 'localhost', port: server.port, path, ca, agent: false };
    const reply = await new Promise((resolve, reject) => get(options, resolve).on('error', reject));
    const { name } = reply.socket.getCipher();
    if (name !== CIPHER || !Buffer.from(body).equals(await buffer(reply))) throw new Error(`wrong reply, by ${name}`);
    return measure(server, { ...context, durationMs: Math.max(context.durationMs, SHORTEST_MS) });
  };
  return Object.assign(checkFirst, { needs: ['wrk', 'openssl'] });
}

/** @type {import('../harness/types.mjs').Scenario} */
export default {
  subjects: {
    sped: secured('sped'),
    amped: secured('amped'),
    'node:https': node('peers/node-https.mjs', {
      env: ({ dir }) => ({ KEY_FILE: certificateIn(dir).keyFile, CERT_FILE: certificateIn(dir).certFile }),
    }),
    nginx: nginx(({ port, dir }) => {
      const { keyFile, certFile } = certificateIn(dir);
      writeFileSync(join(dir, 'large'), LARGE);
      return `listen 127.0.0.1:${port} ssl backlog=4096; ssl_protocols TLSv1.3; ssl_certificate ${certFile};
        ssl_certificate_key ${keyFile}; root ${dir}; location = / { return 200 '${HELLO}'; }`;
    }),
  },
  cases: {
    'keep-alive': {
      title: '13-byte replies on 128 connections',
      measure: checked('/', HELLO),
      targets: [
        { subject: 'sped', metric: 'rate', peer: 'node:https', atLeast: 2 },
        { subject: 'sped', metric: 'rate', peer: 'nginx', atLeast: 0.9 },
      ],
    },
    large: {
      title: '64 KiB replies',
      subjects: ['sped', 'nginx'],
      measure: checked('/large', LARGE),
      targets: [{ subject: 'sped', metric: 'rate', peer: 'nginx' }],
    },
  },
};
