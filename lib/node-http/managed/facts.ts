import { PEER_BYTES, peerAddress, peerPort } from '../../bridge/peer.js';
import { type Description, type Endpoint, parseDescription } from '../../bridge/run.js';

function plain(endpoint: Endpoint | undefined): Endpoint | undefined {
  const mapped = endpoint && /^::ffff:([\d.]+)$/.exec(endpoint.address);
  return mapped ? { ...endpoint, address: mapped[1], family: 'IPv4' } : endpoint;
}

/**
 * Reads a Peer and lines, of which the first is the client's certificate and the last a connection's description.
 * With `asLoop`, addresses are as the loop gives them to any app: plain for IPv4, and from a PROXY header.
 */
export function descriptionIn(facts: string, asLoop: boolean): Description {
  // A copy, since a slice would keep all that came out of the ring with it.
  const lines = Buffer.from(facts.slice(PEER_BYTES), 'latin1').toString('latin1').split('\n');
  const description = { ...parseDescription(lines[lines.length - 1]), certificate: lines[0] };
  if (!asLoop) return description;
  const address = peerAddress(facts);
  const remote = address
    ? { address, family: address.includes(':') ? 'IPv6' : 'IPv4', port: peerPort(facts) }
    : undefined;
  return { ...description, remote, local: plain(description.local) };
}
