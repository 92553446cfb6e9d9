import { nativePart } from './addon.js';

/** Keys and certificates are DER. See native/codec/tls/context.h. */
export interface NativeIdentity {
  /** The option that an error names. */
  option: string;
  /** Empty for the default. */
  host: string;
  key: Uint8Array;
  chain: Uint8Array[];
}

/** What a handshake may agree on. The lists are in OpenSSL's syntax, and an empty one leaves OpenSSL's own. */
export interface TlsPolicy {
  /** As on the wire. */
  minVersion: number;
  maxVersion: number;
  /** Of TLS 1.2. */
  ciphers: string;
  /** Of TLS 1.3. */
  suites: string;
  groups: string;
  prefersOwnOrder: boolean;
}

/** See native/codec/tls/ticket_keys.h. */
export interface TicketKeys {
  secret: Uint8Array;
  untilMs: number;
  periodMs: number;
}

/** Plain data, so that it can go to a worker process. */
export interface TlsSettings {
  server: boolean;
  identities: NativeIdentity[];
  authorities: Uint8Array[];
  /** As well as `authorities`. */
  trustsOpenSslStore: boolean;
  asksPeer: boolean;
  rejectsUnverified: boolean;
  policy: TlsPolicy;
  /** Each name behind its length. */
  alpn: Uint8Array;
  /** A server's. */
  ticketKeys?: TicketKeys;
}

/** Of a handshake, or of a session that has failed. */
export interface TlsOutcome {
  protocol: string;
  /** An X509_V_ERR_ number if the peer's certificate was refused, else 0. */
  verdict: number;
  reason: string;
}

export interface TlsContext {
  readonly opaque: unique symbol;
}

/** Throws `ERR_TLS_UNAVAILABLE`, or `ERR_INVALID_OPTION` for what OpenSSL refuses. */
export const { createContext } = nativePart<{ createContext: (settings: TlsSettings) => TlsContext }>('tls');
