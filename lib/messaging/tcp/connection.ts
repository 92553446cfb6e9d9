import type { X509Certificate } from 'node:crypto';
import type { Chunk } from '../../bridge/outbound.js';
import { peerAddress, peerTls } from '../../bridge/peer.js';
import { peerCertificate } from '../../runtime/tls/peer.js';
import type { Connection } from '../../types/app.js';
import type { Sender } from './sender.js';

/** What the app sees. */
export class TcpConnection implements Connection {
  data: unknown = undefined;
  readonly #sender: Sender;
  readonly #peer: string;

  constructor(sender: Sender, peer: string) {
    this.#sender = sender;
    this.#peer = peer;
  }

  /** `peer` is the payload of its Open. */
  static insideOf(connection: Connection): { peer: string; sender: Sender } {
    return { peer: (connection as TcpConnection).#peer, sender: (connection as TcpConnection).#sender };
  }

  get remoteAddress(): string {
    return peerAddress(this.#peer);
  }

  get clientCertificate(): X509Certificate | undefined {
    return peerCertificate(peerTls(this.#peer).certificate);
  }

  get alpn(): string | undefined {
    return peerTls(this.#peer).protocol || undefined;
  }

  send(data: Chunk): boolean {
    return this.#sender.write(data, true);
  }

  write(data: Chunk): boolean {
    return this.#sender.write(data, false);
  }

  end(data?: Chunk): void {
    if (data !== undefined) this.write(data);
    this.#sender.end();
  }

  destroy(error?: Error): void {
    this.#sender.destroy(error);
  }

  pause(): void {
    this.#sender.setPaused(true);
  }

  resume(): void {
    this.#sender.setPaused(false);
  }
}
