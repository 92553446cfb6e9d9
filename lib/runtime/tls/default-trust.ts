// Whom node:tls trusts, when a client names no authorities.
import { X509Certificate } from 'node:crypto';
import { readFileSync } from 'node:fs';
import type * as Tls from 'node:tls';
import { certificateBytes } from './pem.js';

let carried: readonly string[] | undefined;

/** Whether OpenSSL's own file and folder stand in place of Node's list: by a flag, or by how Node was built. */
export function usesOpenSslStore(): boolean {
  const flags = [process.env.NODE_OPTIONS, ...process.execArgv].join(' ');
  if (/--use[-_]openssl[-_]ca\b/.test(flags)) return true;
  return !/--use[-_]bundled[-_]ca\b/.test(flags) && JSON.stringify(process.config).includes('NODE_OPENSSL_CERT_STORE');
}

function extraAuthorities(): string[] {
  const found: string[] = [];
  const file = process.env.NODE_EXTRA_CA_CERTS;
  try {
    for (const der of file ? certificateBytes(readFileSync(file, 'utf8')) : []) {
      found.push(new X509Certificate(der).toString());
    }
  } catch {
    // Node has warned of a missing or damaged file, and goes on with what it could read.
  }
  return found;
}

/** As PEM. It is the same array for as long as they stay the same. */
export function defaultAuthorities(): readonly string[] {
  // eslint-disable-next-line @typescript-eslint/no-require-imports -- loading it would slow every worker's start
  const tls = require('node:tls') as typeof Tls & { getCACertificates?(): string[] };
  // It came with --use-system-ca.
  if (tls.getCACertificates) return tls.getCACertificates();
  return (carried ??= [...(usesOpenSslStore() ? [] : tls.rootCertificates), ...extraAuthorities()]);
}
