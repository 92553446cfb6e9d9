import { randomBytes } from 'node:crypto';
import { createContext, type TlsSettings } from '../bridge/tls.js';
import { invalidOption } from '../rules.js';
import type { TlsOptions } from '../types/tls.js';
import { readIdentities } from './identity.js';
import { encodeProtocols } from './options.js';
import { readAuthorities, sourceOf } from './pem.js';

/** A name, an HMAC key and an AES key, as OpenSSL takes them. */
const TICKET_KEY_BYTES = 80;
const HTTP_PROTOCOLS = ['http/1.1', 'http/1.0'];

/**
 * Reads what one generation of workers serves with, replacements included, so a file that is half rewritten cannot
 * reach them. The ticket keys are new as well: a session must not outlive the certificates that it was made with.
 */
export function readServerTls(options: TlsOptions): TlsSettings {
  const ca = sourceOf('tls.ca', options.ca, options.caFile);
  const { sni = {}, requestCert = ca !== undefined, rejectUnauthorized = true, alpn = [] } = options;
  if (requestCert && !ca) throw invalidOption('The option tls.requestCert needs tls.ca, to verify certificates with');
  const named = Object.entries(sni).flatMap(([host, given]) =>
    readIdentities(`tls.sni.${host}`, host.toLowerCase(), given),
  );
  const settings: TlsSettings = {
    server: true,
    identities: [...readIdentities('tls', '', options), ...named],
    authorities: ca ? readAuthorities(ca) : [],
    trustsOpenSslStore: false,
    asksPeer: requestCert,
    rejectsUnverified: rejectUnauthorized,
    allowsTls12: options.minVersion !== 'TLSv1.3',
    alpn: encodeProtocols(alpn),
    ticketKeys: randomBytes(TICKET_KEY_BYTES),
  };
  // OpenSSL has objections of its own, such as to a short key. They should come now, and not from a worker.
  createContext(settings);
  return settings;
}

/** The settings for a loop, once the app is known. */
export function tlsForApp(settings: TlsSettings | undefined, isTcp: boolean, http2: boolean): TlsSettings | undefined {
  if (!settings || isTcp) return settings;
  if (!http2 && Buffer.from(settings.alpn).includes(encodeProtocols(['h2']))) {
    throw invalidOption('The option tls.alpn cannot have h2 while http2 is false');
  }
  const protocols = http2 ? ['h2', ...HTTP_PROTOCOLS] : HTTP_PROTOCOLS;
  return settings.alpn.length > 0 ? settings : { ...settings, alpn: encodeProtocols(protocols) };
}
