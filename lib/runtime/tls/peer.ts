import type * as Crypto from 'node:crypto';

type X509Certificate = Crypto.X509Certificate;

const KEPT_CERTIFICATES = 256;

/** Parsing one takes far longer than a request, and a client brings the same one with each. */
const parsed = new Map<string, X509Certificate>();

/** From DER in hex, as the loop sends it. Undefined for none. */
export function peerCertificate(hex: string): X509Certificate | undefined {
  if (hex === '') return undefined;
  let certificate = parsed.get(hex);
  if (!certificate) {
    if (parsed.size === KEPT_CERTIFICATES) parsed.clear();
    // eslint-disable-next-line @typescript-eslint/no-require-imports -- it is slow to load, and few workers need it
    certificate = new (require('node:crypto') as typeof Crypto).X509Certificate(Buffer.from(hex, 'hex'));
    // Not `hex` itself, which as a slice would keep a whole request alive.
    parsed.set(certificate.raw.toString('hex'), certificate);
  }
  return certificate;
}
