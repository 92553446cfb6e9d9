import type { Endpoint } from '../../bridge/host.js';
import { createContext, type TlsContext, type TlsOutcome } from '../../bridge/tls.js';
import { codedError } from '../../errors.js';
import type { ClientTlsOptions } from '../../types/tls.js';
import { defaultAuthorities, usesOpenSslStore } from './default-trust.js';
import { currentDefaults, policyOf } from './defaults.js';
import { keyParts, readIdentities } from './identity.js';
import { checkClientTls, encodeProtocols } from './options.js';
import { certificateBytes, readAuthorities, textOf } from './pem.js';

export interface ClientTls {
  context: TlsContext;
  /** The name or address that the certificate must be for. */
  host: string;
}

/** Node's codes, by X509_V_ERR_ number. */
const VERDICTS: Record<number, string | undefined> = {
  2: 'UNABLE_TO_GET_ISSUER_CERT',
  7: 'CERT_SIGNATURE_FAILURE',
  9: 'CERT_NOT_YET_VALID',
  10: 'CERT_HAS_EXPIRED',
  18: 'DEPTH_ZERO_SELF_SIGNED_CERT',
  19: 'SELF_SIGNED_CERT_IN_CHAIN',
  20: 'UNABLE_TO_GET_ISSUER_CERT_LOCALLY',
  21: 'UNABLE_TO_VERIFY_LEAF_SIGNATURE',
  62: 'ERR_TLS_CERT_ALTNAME_INVALID',
  64: 'ERR_TLS_CERT_ALTNAME_INVALID',
};
const NOTHING = new Uint8Array();
const KEPT_CONTEXTS = 16;

/** A context takes milliseconds to make, and most programs need one or two. The one last used is last. */
const contexts = new Map<string, TlsContext>();
let trusted: readonly string[] | undefined;

function makeContext(options: ClientTlsOptions): TlsContext {
  const { ca, key, cert, rejectUnauthorized = true, alpn = [] } = options;
  const given = ca === undefined ? undefined : readAuthorities({ name: 'tls.ca', text: textOf(ca) });
  const anonymous = { option: 'tls', host: '', key: NOTHING, chain: [] };
  return createContext({
    server: false,
    identities: (key ?? cert) === undefined ? [anonymous] : readIdentities('tls', '', options),
    authorities: given ?? (rejectUnauthorized ? certificateBytes(defaultAuthorities().join('\n')) : []),
    trustsOpenSslStore: !given && usesOpenSslStore(),
    asksPeer: true,
    rejectsUnverified: rejectUnauthorized,
    policy: policyOf(currentDefaults(), options.minVersion),
    alpn: encodeProtocols(alpn),
  });
}

function contextFor(options: ClientTlsOptions): TlsContext {
  const { ca, key, cert, passphrase, rejectUnauthorized, alpn, minVersion } = options;
  // An app can replace Node's authorities at any time.
  if (ca === undefined && trusted !== defaultAuthorities()) {
    trusted = defaultAuthorities();
    contexts.clear();
  }
  const texts = [ca, cert].map((pem) => (pem === undefined ? null : textOf(pem)));
  // Like node:tls, each connection takes the defaults as they are then.
  const terms = [rejectUnauthorized, alpn, minVersion, currentDefaults()];
  const name = JSON.stringify([texts, key && keyParts(key), passphrase, terms]);
  const context = contexts.get(name) ?? makeContext(options);
  contexts.delete(name);
  contexts.set(name, context);
  if (contexts.size > KEPT_CONTEXTS) contexts.delete([...contexts.keys()][0]);
  return context;
}

/** Checks the option tls of a connection to `target`. Undefined for a plain one. */
export function prepareClientTls(option: boolean | ClientTlsOptions = false, target: Endpoint): ClientTls | undefined {
  if (option === false) return undefined;
  const options = option === true ? {} : option;
  checkClientTls(options, 'tls');
  const host = options.servername ?? ('host' in target ? target.host : 'localhost');
  // Certificates have neither the dot of an absolute name nor the zone of an address.
  return { context: contextFor(options), host: host.replace(/\.$|%.*/, '') };
}

export function tlsError({ verdict, reason }: TlsOutcome, where: string): Error {
  if (verdict === 0) return codedError('ERR_TLS_FAILED', `TLS with ${where} failed: ${reason}`);
  return codedError(VERDICTS[verdict] ?? 'ERR_TLS_CERT_INVALID', `the certificate of ${where} was refused: ${reason}`);
}
