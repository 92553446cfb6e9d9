/** The NATS broker behind which stages run on other machines. */
export interface BrokerOptions {
  /** Such as `nats://10.0.0.1:4222` or `tls://user:password@broker`. A list names servers of one cluster. */
  url: string | string[];
  /** The stages that `serve()` sends away. */
  stages?: string[];
  /**
   * Names the app, and begins every subject. Fronts and nodes with the same prefix work together whatever their code.
   * Without one, subjects begin with `pentaloop`, and a node works only for fronts that have the same code.
   */
  prefix?: string;
  /** For a job to end, or to begin its reply. Then `ERR_STAGE_TIMEOUT`. 0 is off. Default: 60,000. */
  timeoutMs?: number;
  user?: string;
  pass?: string;
  token?: string;
  /** An NKey's seed. */
  nkey?: string;
  /** A `.creds` file, with a user's JWT and seed. It is read at each connection. */
  credsFile?: string;
  /** Refuses a broker without TLS, as a `tls://` URL does. */
  tls?: true | BrokerTlsOptions;
}

export interface BrokerTlsOptions {
  ca?: string;
  caFile?: string;
  cert?: string;
  certFile?: string;
  key?: string;
  keyFile?: string;
  /** The name that the broker's certificate must have. Default: the URL's. */
  servername?: string;
  /** Default: true. */
  rejectUnauthorized?: boolean;
  /** For a broker that has `handshake_first`. Default: false. */
  handshakeFirst?: boolean;
}
