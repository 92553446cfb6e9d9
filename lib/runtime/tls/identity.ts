import type { KeyObject, X509Certificate } from 'node:crypto';
import type { NativeIdentity } from '../../bridge/tls.js';
import { invalidOption } from '../../rules.js';
import type { Pem, PemKeys, TlsIdentity } from '../../types/tls.js';
import { readCertificates, readKeys, sourceOf, textOf } from './pem.js';

/** The texts in the option key: one for the plain parts, and one for each that can have its own passphrase. */
export function keyParts(key: Pem | PemKeys): { pem: string; passphrase?: string }[] {
  const plain: (string | Uint8Array)[] = [];
  const parts = [];
  for (const part of [key].flat()) {
    if (typeof part === 'string' || ArrayBuffer.isView(part)) plain.push(part);
    else parts.push({ pem: textOf(part.pem), passphrase: part.passphrase });
  }
  return plain.length > 0 || parts.length === 0 ? [{ pem: textOf(plain) }, ...parts] : parts;
}

/** `own`, and those of `all` that lead from it to a root. */
export function chainOf(own: X509Certificate, all: X509Certificate[]): X509Certificate[] {
  const chain = [own];
  for (const link of chain) {
    for (const each of all)
      if (link.checkIssued(each) && !chain.some(({ raw }) => raw.equals(each.raw))) chain.push(each);
  }
  return chain;
}

/** Reads the keys and the certificates under `option`, and pairs them: one identity for each type of key. */
export function readIdentities(option: string, host: string, given: TlsIdentity): NativeIdentity[] {
  const parts = given.key === undefined ? [undefined] : keyParts(given.key);
  const keySource = sourceOf(`${option}.key`, parts[0]?.pem, given.keyFile);
  const certSource = sourceOf(`${option}.cert`, given.cert, given.certFile);
  if (!keySource || !certSource) throw invalidOption(`The option ${option}.${keySource ? 'cert' : 'key'} is missing`);
  const keys = parts.flatMap((part) => {
    const source = { name: keySource.name, text: part?.pem ?? keySource.text };
    return readKeys(source, part?.passphrase ?? given.passphrase, `${option}.passphrase`);
  });
  const certificates = readCertificates(certSource);
  const pairs = new Map<unknown, [KeyObject, X509Certificate]>();
  for (const key of keys) {
    // OpenSSL has one place for each type.
    if (pairs.has(key.asymmetricKeyType)) continue;
    const own = certificates.find((certificate) => certificate.checkPrivateKey(key));
    // As in node:tls, a further key may have no certificate.
    if (!own && pairs.size > 0) continue;
    if (!own) throw invalidOption(`The option ${keySource.name} is not the key of ${certSource.name}`);
    pairs.set(key.asymmetricKeyType, [key, own]);
  }
  return [...pairs.values()].map(([key, own]) => {
    // Some authorities hand out bundles with the root first.
    const chain = pairs.size > 1 ? chainOf(own, certificates) : [own, ...certificates.filter((each) => each !== own)];
    return { option, host, key: key.export({ type: 'pkcs8', format: 'der' }), chain: chain.map(({ raw }) => raw) };
  });
}
