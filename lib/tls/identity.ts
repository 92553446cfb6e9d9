import type { NativeIdentity } from '../bridge/tls.js';
import { invalidOption } from '../rules.js';
import type { TlsIdentity } from '../types/tls.js';
import { readCertificates, readKey, sourceOf } from './pem.js';

/** Reads the key and the chain under `option`, and checks that they belong together. */
export function readIdentity(option: string, host: string, given: TlsIdentity): NativeIdentity {
  const keySource = sourceOf(`${option}.key`, given.key, given.keyFile);
  const certSource = sourceOf(`${option}.cert`, given.cert, given.certFile);
  if (!keySource || !certSource) throw invalidOption(`The option ${option}.${keySource ? 'cert' : 'key'} is missing`);
  const key = readKey(keySource, given.passphrase, `${option}.passphrase`);
  const chain = readCertificates(certSource);
  const own = chain.findIndex((certificate) => certificate.checkPrivateKey(key));
  if (own < 0) throw invalidOption(`The option ${keySource.name} is not the key of ${certSource.name}`);
  // Some authorities hand out bundles with the root first.
  chain.unshift(...chain.splice(own, 1));
  return { option, host, key: key.export({ type: 'pkcs8', format: 'der' }), chain: chain.map(({ raw }) => raw) };
}
