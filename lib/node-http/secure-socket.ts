// A connection whose TLS the native loop does. Its socket is a TLSSocket to the program, with the plaintext.
import { X509Certificate } from 'node:crypto';
import { TLSSocket } from 'node:tls';
import type { TlsTerms } from '../bridge/run.js';
import { codedError } from '../errors.js';
import { peerCertificate } from '../runtime/tls/peer.js';
import { textOf } from '../runtime/tls/pem.js';
import type { TlsServer } from './credentials.js';
import type { LoopHandle } from './handle.js';
import type { NodeServer } from './node-internals.js';
import { handleOf, LoopSocket } from './socket.js';

/** They need OpenSSL's session, which is the loop's. */
const UNAVAILABLE = [
  ...['exportKeyingMaterial', 'getFinished', 'getPeerFinished', 'getSession', 'getTLSTicket', 'getSharedSigalgs'],
  ...['renegotiate', 'setMaxSendFragment', 'setKeyCert', 'enableTrace'],
];

type SecureSocket = LoopSocket & { secureConnecting: boolean; server: TlsServer };

const termsOf = (socket: SecureSocket): TlsTerms | undefined =>
  socket.destroyed ? undefined : handleOf(socket)?.description?.tls;
const certificateOf = ({ server }: SecureSocket): X509Certificate | undefined =>
  server.cert ? new X509Certificate(textOf(server.cert)) : undefined;
const peerOf = (socket: SecureSocket): X509Certificate | undefined =>
  peerCertificate(handleOf(socket)?.description?.certificate ?? '');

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
    return certificateOf(this)?.toLegacyObject() ?? {};
  },
  getX509Certificate() {
    return certificateOf(this);
  },
  getPeerCertificate() {
    return this.destroyed ? null : (peerOf(this)?.toLegacyObject() ?? {});
  },
  getPeerX509Certificate() {
    return peerOf(this);
  },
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

/** It has LoopSocket's constructor and methods, but its objects descend from TLSSocket. */
export class Secure extends LoopSocket {}
Object.setPrototypeOf(Secure.prototype, TLSSocket.prototype);
Object.defineProperties(Secure.prototype, Object.getOwnPropertyDescriptors(LoopSocket.prototype));
Object.assign(Secure.prototype, methods, { constructor: TLSSocket });

function onHandshakeError(this: SecureSocket, error: Error): void {
  this.server.emit('tlsClientError', error, this);
}

export function createSocket(handle: LoopHandle, server: NodeServer): LoopSocket {
  return Object.assign(new Secure(handle, server).on('error', onHandshakeError), {
    encrypted: true,
    authorized: false,
    authorizationError: null,
    secureConnecting: true,
    _secureEstablished: false,
    _controlReleased: false,
    _tlsOptions: { isServer: true, server },
    servername: null,
    alpnProtocol: null,
  });
}

/** False if the connection has closed meanwhile. */
export function noteHandshake(handle: LoopHandle): boolean {
  const { tls, certificate } = handle.describeAgain() ?? {};
  if (!tls || handle.socket.destroyed) return false;
  Object.assign(handle.socket.off('error', onHandshakeError), {
    // The loop passes on only a certificate that it has verified.
    authorized: Boolean(certificate),
    secureConnecting: false,
    _secureEstablished: true,
    _controlReleased: true,
    servername: tls.serverName || false,
    alpnProtocol: tls.protocol || false,
  });
  return true;
}
