/** PEM text, or its bytes. An array is read as if it were joined. */
export type Pem = string | Uint8Array | readonly (string | Uint8Array)[];

/** Several keys, each of which may have its own passphrase. */
export type PemKeys = readonly (string | Uint8Array | { pem: string | Uint8Array; passphrase?: string })[];

/** Each part is given as PEM or as a file. Files are read again by `reload()`. */
export interface TlsIdentity {
  /** With keys of several types, such as RSA and ECDSA, each client gets one that it supports. */
  key?: Pem | PemKeys;
  keyFile?: string;
  /** For an encrypted key. */
  passphrase?: string;
  /** The server's certificate, then the intermediate ones, for each key. */
  cert?: Pem;
  certFile?: string;
}

export interface TlsOptions extends TlsIdentity {
  /** Other certificates, by the host that a client asks for: `example.com` or `*.example.com`. */
  sni?: Record<string, TlsIdentity>;
  /** The authorities that sign clients' certificates. */
  ca?: Pem;
  caFile?: string;
  /** Asks each client for a certificate. Default: true if there is a `ca`. */
  requestCert?: boolean;
  /** False also admits clients whose certificate is missing or fails verification. Default: true. */
  rejectUnauthorized?: boolean;
  /** Protocol names, the preferred first. Default: `h2` (see `http2`), `http/1.1`, `http/1.0`; none for TCP. */
  alpn?: readonly string[];
  /** Default: `TLSv1.2`. */
  minVersion?: 'TLSv1.2' | 'TLSv1.3';
}

export interface ClientTlsOptions extends Pick<TlsOptions, 'key' | 'passphrase' | 'minVersion'> {
  /** The authorities to trust. Default: those that node:tls trusts. */
  ca?: Pem;
  /** For a server that asks: the client's certificate, then the intermediate ones. */
  cert?: Pem;
  /** The name to ask for, and that the certificate must have. Default: `host`. */
  servername?: string;
  /** False accepts any certificate, and with it any impostor. Default: true. */
  rejectUnauthorized?: boolean;
  /** Protocol names to offer. Default: none. */
  alpn?: readonly string[];
}
