// A node:https server whose TLS the native loop does. Its sockets are TLSSockets to the program, with the plaintext.
import { X509Certificate } from 'node:crypto';
import { constants } from 'node:os';
import { TLSSocket } from 'node:tls';
import type { TlsTerms } from '../bridge/run.js';
import type { TlsContext } from '../bridge/tls.js';
import { codedError } from '../errors.js';
import { textOf } from '../runtime/tls/pem.js';
import { credentialsOf, hiddenOption, NODE_EVENTS, type TlsServer } from './credentials.js';
import type { LoopHandle } from './handle.js';
import { handleOf, LoopSocket } from './socket.js';

/** They need OpenSSL's session, which is the loop's. */
const UNAVAILABLE = [
  ...['exportKeyingMaterial', 'getFinished', 'getPeerFinished', 'getSession', 'getTLSTicket', 'getSharedSigalgs'],
  ...['renegotiate', 'setMaxSendFragment', 'setKeyCert', 'enableTrace'],
];

type SecureSocket = LoopSocket & { secureConnecting: boolean; server: TlsServer };

const termsOf = (socket: SecureSocket): TlsTerms | undefined =>
  socket.destroyed ? undefined : handleOf(socket)?.description?.tls;
const certificateOf = ({ server }: SecureSocket): X509Certificate => new X509Certificate(textOf(server.cert ?? ''));

const methods: Record<string, (this: SecureSocket) => unknown> = {
  getProtocol() {
    return termsOf(this)?.version ?? null;
  },
  getCipher() {
    const terms = termsOf(this);
    return terms ? { name: terms.cipher, standardName: terms.standardCipher, version: terms.version } : null;
  },
  isSessionReused() {
    return termsOf(this)?.resumed ?? null;
  },
  getCertificate() {
    return certificateOf(this).toLegacyObject();
  },
  getX509Certificate() {
    return certificateOf(this);
  },
  // A server that asks for certificates is left to Node.
  getPeerCertificate() {
    return this.destroyed ? null : {};
  },
  getPeerX509Certificate: () => undefined,
  getEphemeralKeyInfo: () => null,
};
for (const name of UNAVAILABLE) {
  methods[name] = () => {
    throw codedError(
      'ERR_SOCKET_IN_LOOP',
      `${name}() needs Node's own TLS: give the server the option ecdhCurve: 'auto'`,
    );
  };
}

function Secure(): void {}
Secure.prototype = Object.assign(
  Object.create(TLSSocket.prototype, Object.getOwnPropertyDescriptors(LoopSocket.prototype)) as object,
  methods,
  { constructor: TLSSocket },
);

function onHandshakeError(this: SecureSocket, error: Error): void {
  this.server.emit('tlsClientError', error, this);
}

const prepared = new WeakMap<TlsServer, SecureServer>();

export class SecureServer {
  /** Hears of new credentials, or of why the loop can no longer serve. */
  onChange: (credentials: TlsContext | string) => void = () => {};

  private constructor(private readonly server: TlsServer) {
    // Node's listener would begin a second handshake. It stays for sockets that the program emits itself.
    const [startTls] = server.listeners('connection') as ((socket: unknown) => void)[];
    server.off('connection', startTls);
    server.prependListener('connection', (socket) => socket instanceof Secure || startTls.call(server, socket));
    for (const name of ['setSecureContext', 'addContext', 'setTicketKeys'] as const) {
      const original = server[name] as (...args: unknown[]) => void;
      server[name] = (...args: unknown[]): void => {
        original.apply(server, args);
        this.onChange(credentialsOf(server));
      };
    }
    server.on(
      'newListener',
      (event: string) => NODE_EVENTS.includes(event) && this.onChange(`it listens for ${event}`),
    );
  }

  /** A server may listen more than once. */
  static of(server: TlsServer): SecureServer {
    if (!prepared.has(server)) prepared.set(server, new SecureServer(server));
    return prepared.get(server) as SecureServer;
  }

  get handshakeMs(): number {
    return Math.ceil(hiddenOption(this.server, 'handshake-timeout') as number);
  }

  createSocket(handle: LoopHandle): LoopSocket {
    const socket = Reflect.construct(LoopSocket, [handle, this.server], Secure) as LoopSocket;
    return Object.assign(socket.on('error', onHandshakeError), {
      encrypted: true,
      authorized: false,
      authorizationError: null,
      secureConnecting: true,
      _secureEstablished: false,
      _controlReleased: false,
      _tlsOptions: { isServer: true, server: this.server },
      servername: null,
      alpnProtocol: null,
    });
  }

  onSecured(handle: LoopHandle): void {
    const terms = handle.describeAgain()?.tls;
    if (!terms || handle.socket.destroyed) return;
    Object.assign(handle.socket.off('error', onHandshakeError), {
      secureConnecting: false,
      _secureEstablished: true,
      _controlReleased: true,
      servername: terms.serverName || false,
      alpnProtocol: terms.protocol || false,
    });
    this.server.emit('secureConnection', handle.socket);
  }

  /** What Node would say of a connection that has closed, if that was during its handshake. `reason` is OpenSSL's. */
  handshakeError(handle: LoopHandle, errno: number, reason: string): Error | undefined {
    if (!(handle.socket as SecureSocket).secureConnecting) return undefined;
    if (errno === -constants.errno.ETIMEDOUT) return codedError('ERR_TLS_HANDSHAKE_TIMEOUT', 'TLS handshake timeout');
    if (!reason) return codedError('ECONNRESET', 'socket hang up');
    const error = codedError(`ERR_SSL_${reason.toUpperCase().replaceAll(' ', '_')}`, reason);
    return Object.assign(error, { library: 'SSL routines', reason });
  }
}

export { credentialsOf };
