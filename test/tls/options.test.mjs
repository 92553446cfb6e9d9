import { createPrivateKey } from 'node:crypto';
import t from 'tap';
import { start } from '../support/index.mjs';
import { certificates, secureClient } from './support.mjs';

const { issue, root, ca, own } = certificates(t);
const { key, cert } = own;
const app = { http: () => 'hello' };
const encrypted = (type) =>
  createPrivateKey(key).export({ type, format: 'pem', cipher: 'aes-256-cbc', passphrase: 'sésame' });
const secretLine = key.split('\n')[1];

const usable = {
  bytes: { key: Buffer.from(key), cert: new Uint8Array(Buffer.from(cert)) },
  'a BOM and CRLF': { key: `\uFEFF${key.replaceAll('\n', '\r\n')}`, cert: `\uFEFF${cert.replaceAll('\n', '\r\n')}` },
  'UTF-16': { key: Buffer.from(`\uFEFF${key}`, 'utf16le'), cert: Buffer.from(`\uFEFF${cert}`, 'utf16le') },
  'indented text': { key: key.replace(/^/gm, '    '), cert: cert.replace(/^/gm, '\t') },
  'one text for both': { key: `Bag Attributes\n${cert}${key}`, cert: key.trim() + cert.trim() },
  'a chain with the root first': { key, cert: [ca, cert] },
  'an encrypted key': { key: encrypted('pkcs8'), passphrase: 'sésame', cert },
  'an encrypted key in the old form': { key: encrypted('sec1'), passphrase: 'sésame', cert },
};
for (const [name, tls] of Object.entries(usable)) {
  await t.test(name, async (t) => {
    const client = await secureClient(t, await start(t, app, { tls }), { ca });
    t.equal((await client.request('/')).text, 'hello');
  });
}

const unusable = [
  [true, /tls must be an object/],
  [{ cert }, /tls.key is missing/],
  [{ key }, /tls.cert is missing/],
  [{ key: root.key, cert }, /tls.key is not the key of tls.cert/],
  [{ key: cert, cert }, /tls.key holds no private key/],
  [{ key, cert: key }, /tls.cert holds no certificate/],
  [{ key: { pem: key }, cert }, /tls.key must be PEM/],
  [{ key: own.keyFile, cert }, /tls.key holds no private key in PEM form, but the name of a file/],
  [{ keyFile: key, cert }, /tls.keyFile cannot be read: it must be a path/],
  [{ key, certFile: `${own.certFile}.missing` }, /tls.certFile cannot be read: ENOENT/],
  [{ key, cert, keyFile: own.keyFile }, /tls.keyFile stands in place of tls.key/],
  [{ key: key.replace(secretLine, 'AAAA'), cert }, /tls.key holds a key that cannot be read/],
  [{ key, cert: cert + ca.slice(0, 200) }, /tls.cert, certificate 2 is damaged or cut short/],
  [{ key: encrypted('pkcs8'), cert }, /tls.passphrase is missing/],
  [{ key: encrypted('pkcs8'), passphrase: 'wrong', cert }, /tls.passphrase does not decrypt tls.key/],
  [issue('short', { rsaBits: 512 }).identity, /OpenSSL refuses the option tls: ee key too small/],
  [{ key, cert, ca: '' }, /tls.ca holds no certificate/],
  [{ key, cert, requestCert: true }, /tls.requestCert needs tls.ca/],
  [{ key, cert, sni: { 'a.test': { key: root.key, cert } } }, /tls.sni.a.test.key is not the key/],
  [{ key, cert, sni: { 'a.*.test': { key, cert } } }, /keys of the option tls.sni/],
  [{ key, cert, alpn: [''] }, /tls.alpn must be/],
  [{ key, cert, minVersion: 'TLSv1' }, /tls.minVersion must be one of/],
  [{ key, cert, pfx: key }, /no option "tls.pfx"/],
];
await t.test('what cannot be used fails at start, names the option, and shows no key', async (t) => {
  for (const [tls, message] of unusable) {
    const error = await start(t, app, { tls }).catch((error) => error);
    t.match(error, { code: 'ERR_INVALID_OPTION', message }, String(message));
    t.notOk(error.message.includes(secretLine.slice(0, 20)));
  }
});
