// A node:https server whose TLS the native loop does.
import { constants } from 'node:os';
import type { TlsContext } from '../bridge/tls.js';
import { codedError } from '../errors.js';
import { credentialsOf, hiddenOption, NODE_EVENTS, type TlsServer } from './credentials.js';
import type { LoopHandle } from './handle.js';
import { handleOf } from './socket.js';

const prepared = new WeakMap<TlsServer, SecureServer>();

export class SecureServer {
  /** Hears of new credentials, or of why the loop can no longer serve. */
  onChange: (credentials: TlsContext | string) => void = () => {};

  private constructor(private readonly server: TlsServer) {
    // Node's listener would begin a second handshake. It stays for sockets that the program emits itself.
    const [startTls] = server.listeners('connection') as ((socket: unknown) => void)[];
    server.off('connection', startTls);
    server.prependListener('connection', (socket) => handleOf(socket) ?? startTls.call(server, socket));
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

  /** What Node would say of a connection that has closed, if that was during its handshake. `reason` is OpenSSL's. */
  handshakeError(handle: LoopHandle, errno: number, reason: string): Error | undefined {
    if (!(handle.socket as { secureConnecting?: boolean }).secureConnecting) return undefined;
    if (errno === -constants.errno.ETIMEDOUT) return codedError('ERR_TLS_HANDSHAKE_TIMEOUT', 'TLS handshake timeout');
    if (!reason) return codedError('ECONNRESET', 'socket hang up');
    const error = codedError(`ERR_SSL_${reason.toUpperCase().replaceAll(' ', '_')}`, reason);
    return Object.assign(error, { library: 'SSL routines', reason });
  }
}

export { credentialsOf };
