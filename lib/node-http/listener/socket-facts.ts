import type { X509Certificate } from 'node:crypto';
import { EventEmitter } from 'node:events';
import type { CipherNameAndProtocol } from 'node:tls';
import { PEER_BYTES, peerAddress, peerIsSecure, peerPort } from '../../bridge/peer.js';
import { type Description, parseDescription } from '../../bridge/run.js';
import { peerCertificate } from '../../runtime/tls/peer.js';

/**
 * What a net.Socket or a TLSSocket tells of its connection, read when it is asked for. The text is a Peer and two
 * lines: the client's certificate in hex, and the connection's description.
 */
export class SocketFacts extends EventEmitter {
  encrypted: true | undefined;
  readonly #text: string;

  constructor(text: string) {
    super();
    this.#text = text;
    this.encrypted = peerIsSecure(text) || undefined;
  }

  get remoteAddress(): string | undefined {
    return peerAddress(this.#text) || undefined;
  }

  get remotePort(): number | undefined {
    return this.remoteAddress === undefined ? undefined : peerPort(this.#text);
  }

  get remoteFamily(): string | undefined {
    const address = this.remoteAddress;
    return address && (address.includes(':') ? 'IPv6' : 'IPv4');
  }

  get localAddress(): string | undefined {
    return this.#local?.address;
  }

  get localPort(): number | undefined {
    return this.#local?.port;
  }

  get localFamily(): string | undefined {
    return this.#local?.family;
  }

  get servername(): string | false | undefined {
    const { tls } = this.#description;
    return tls && (tls.serverName || false);
  }

  get alpnProtocol(): string | false | undefined {
    const { tls } = this.#description;
    return tls && (tls.protocol || false);
  }

  /** The loop passes on only a certificate that it has verified. */
  get authorized(): boolean | undefined {
    return this.encrypted && this.#lines[0] !== '';
  }

  address(): object {
    return this.#local ?? {};
  }

  getProtocol(): string | null {
    return this.#description.tls?.version ?? null;
  }

  getCipher(): CipherNameAndProtocol | null {
    const { tls } = this.#description;
    return tls ? { name: tls.cipher, standardName: tls.standardCipher, version: tls.version } : null;
  }

  isSessionReused(): boolean {
    return this.#description.tls?.resumed ?? false;
  }

  getPeerX509Certificate(): X509Certificate | undefined {
    return peerCertificate(this.#lines[0]);
  }

  getPeerCertificate(): object {
    return this.getPeerX509Certificate()?.toLegacyObject() ?? {};
  }

  /** IPv4 on a dual-stack listener is plain, as in `remoteAddress`. */
  get #local(): Description['local'] {
    const { local } = this.#description;
    const mapped = local && /^::ffff:([\d.]+)$/.exec(local.address);
    return mapped ? { ...local, address: mapped[1], family: 'IPv4' } : local;
  }

  get #lines(): string[] {
    return this.#text.slice(PEER_BYTES).split('\n');
  }

  get #description(): Description {
    return parseDescription(this.#lines[1]);
  }
}
