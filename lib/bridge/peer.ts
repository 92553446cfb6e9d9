// Reads a Peer (native/sys/address.h) from the start of a Latin-1 string.
import { SocketAddress } from 'node:net';
import { layout } from './layout.js';

const { peer } = layout;

export const PEER_BYTES = peer.bytes;
/** Stands in where there is no client. */
export const NO_PEER = '\0'.repeat(PEER_BYTES);

/** Empty for a Unix socket. */
export function peerAddress(text: string): string {
  const version = text.charCodeAt(peer.version);
  if (version === 4) return `${text.charCodeAt(0)}.${text.charCodeAt(1)}.${text.charCodeAt(2)}.${text.charCodeAt(3)}`;
  if (version !== 6) return '';
  const groups = Buffer.from(text.slice(0, 16), 'latin1').toString('hex').match(/.{4}/g) as string[];
  return new SocketAddress({ address: groups.join(':'), family: 'ipv6' }).address;
}

/** What follows the Peer in the Open record of a TLS connection. Both are empty for none. */
export function peerTls(text: string): { certificate: string; protocol: string } {
  const [certificate, protocol = ''] = text.slice(PEER_BYTES).split('\n');
  return { certificate, protocol };
}

export function peerPort(text: string): number {
  return (text.charCodeAt(peer.port) << 8) | text.charCodeAt(peer.port + 1);
}

export function peerIsSecure(text: string): boolean {
  return text.charCodeAt(peer.secure) === 1;
}
