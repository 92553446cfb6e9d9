import { isDeepStrictEqual } from 'node:util';
import { createContext, type TlsPolicy, type TlsSettings } from '../../bridge/tls.js';
import { invalidOption } from '../../rules.js';
import type { TlsOptions } from '../../types/tls.js';
import { currentDefaults, mergeDefaults, policyOf, TLS_1_2, type TlsDefaults } from './defaults.js';
import { readIdentities } from './identity.js';
import { encodeProtocols } from './options.js';
import { readAuthorities, sourceOf } from './pem.js';
import { newTicketKeys } from './tickets.js';

/** Takes out of a list for TLS 1.2 all but ECDHE with AES-GCM or ChaCha20: what is left is as strong as TLS 1.3. */
const ONLY_MODERN = '!kRSA:!kDHE:!PSK:!SRP:!aNULL:!eNULL:!MD5:!SHA1:!SHA256:!SHA384:!AESCCM:!ARIA';
const HTTP_PROTOCOLS = ['http/1.1', 'http/1.0'];

/** What is known of a server's TLS before its app has loaded. */
export interface ServerTls {
  settings: TlsSettings;
  defaults: TlsDefaults;
  minVersion: string | undefined;
}

/** What the app adds to that. */
interface AppFacts {
  tcp?: unknown;
  tlsDefaults?: TlsDefaults;
}

function serverPolicy(defaults: TlsDefaults, minVersion: string | undefined): TlsPolicy {
  const policy = policyOf(defaults, minVersion);
  return { ...policy, ciphers: policy.minVersion === TLS_1_2 ? `${policy.ciphers}:${ONLY_MODERN}` : policy.ciphers };
}

/**
 * Reads what one generation of workers serves with, replacements included, so a file that is half rewritten cannot
 * reach them. The ticket keys are new as well: a session must not outlive the certificates that it was made with.
 */
export function readServerTls(options: TlsOptions): ServerTls {
  const ca = sourceOf('tls.ca', options.ca, options.caFile);
  const { sni = {}, requestCert = ca !== undefined, rejectUnauthorized = true, alpn = [] } = options;
  if (requestCert && !ca) throw invalidOption('The option tls.requestCert needs tls.ca, to verify certificates with');
  const named = Object.entries(sni).flatMap(([host, given]) =>
    readIdentities(`tls.sni.${host}`, host.toLowerCase(), given),
  );
  const defaults = currentDefaults();
  const settings: TlsSettings = {
    server: true,
    identities: [...readIdentities('tls', '', options), ...named],
    authorities: ca ? readAuthorities(ca) : [],
    trustsOpenSslStore: false,
    asksPeer: requestCert,
    rejectsUnverified: rejectUnauthorized,
    policy: serverPolicy(defaults, options.minVersion),
    alpn: encodeProtocols(alpn),
    ticketKeys: newTicketKeys(),
  };
  // OpenSSL has objections of its own, such as to a short key. They should come now, and not from a worker.
  createContext(settings);
  return { settings, defaults, minVersion: options.minVersion };
}

/** The settings for a loop, once the app is known. */
export function tlsForApp(tls: ServerTls | undefined, app: AppFacts, http2: boolean): TlsSettings | undefined {
  if (!tls) return undefined;
  const policy = serverPolicy(mergeDefaults(tls.defaults, app.tlsDefaults), tls.minVersion);
  const settings = { ...tls.settings, policy };
  if (!isDeepStrictEqual(policy, tls.settings.policy)) createContext(settings);
  if (app.tcp) return settings;
  if (!http2 && Buffer.from(settings.alpn).includes(encodeProtocols(['h2']))) {
    throw invalidOption('The option tls.alpn cannot have h2 while http2 is false');
  }
  const protocols = http2 ? ['h2', ...HTTP_PROTOCOLS] : HTTP_PROTOCOLS;
  return settings.alpn.length > 0 ? settings : { ...settings, alpn: encodeProtocols(protocols) };
}
