// What the native loop needs to do the TLS of a node:https server, or why it cannot.
import { X509Certificate } from 'node:crypto';
import { createContext, type TlsContext, type TlsSettings } from '../bridge/tls.js';
import { policyOf, TLS_1_2, versionOf } from '../runtime/tls/defaults.js';
import { chainOf, readIdentities } from '../runtime/tls/identity.js';
import { readCertificates, sourceOf } from '../runtime/tls/pem.js';
import { newTicketKeys } from '../runtime/tls/tickets.js';
import type { Pem } from '../types/tls.js';
import { type NodeServer, symbolOf } from './node-internals.js';
import { type ContextOrigin, originOf } from './secure-contexts.js';

/** node:tls keeps a server's options as its properties. */
export interface TlsServer extends NodeServer {
  key?: Pem;
  cert?: Pem;
  ca?: Pem;
  passphrase?: string;
  minVersion?: string;
  honorCipherOrder: boolean;
  ALPNProtocols?: Buffer;
  _contexts: unknown[];
  getTicketKeys(): Buffer;
  setTicketKeys(keys: Buffer): void;
  addContext(...args: unknown[]): void;
  setSecureContext(options: object): void;
}

const NODE_OPTIONS = [
  ...['requestCert', 'pfx', 'crl', 'ciphers', 'sigalgs', 'ecdhCurve', 'dhparam', 'maxVersion', 'secureProtocol'],
  ...['secureOptions', 'sessionTimeout', 'ticketKeys', 'ALPNCallback', 'privateKeyEngine', 'clientCertEngine'],
];
/** Those that it keeps under a symbol. */
const HIDDEN_OPTIONS = { snicallback: 'SNICallback', pskcallback: 'pskCallback', enableTrace: 'enableTrace' };
export const NODE_EVENTS = ['keylog', 'newSession', 'resumeSession', 'OCSPRequest'];
const DEBUG_FLAGS = /--(tls[-_]keylog|trace[-_]tls)/;

export function hiddenOption(server: TlsServer, description: string): unknown {
  const symbol = symbolOf(server, description);
  return symbol && Reflect.get(server, symbol);
}

/** The first thing about the server that only Node's TLS can do. */
function obstacleOf(server: TlsServer, origin: ContextOrigin): string | undefined {
  const option =
    NODE_OPTIONS.find((name) => Reflect.get(server, name)) ??
    Object.entries(HIDDEN_OPTIONS).find(([description]) => hiddenOption(server, description))?.[1];
  if (option) return `it has the TLS option ${option}`;
  if (server._contexts.length > 0) return 'it has called addContext()';
  const event = NODE_EVENTS.find((name) => server.listenerCount(name) > 0);
  if (event) return `it listens for ${event}`;
  if (!origin.madeByNode) return 'tls.createSecureContext() has been replaced';
  if (!server.getTicketKeys().equals(origin.ticketKeys)) return 'it has called setTicketKeys()';
  if (versionOf(server.minVersion ?? origin.defaults.minVersion) < TLS_1_2) return 'it allows TLS before 1.2';
  const flag = DEBUG_FLAGS.exec(`${process.execArgv.join(' ')} ${process.env.NODE_OPTIONS}`)?.[0];
  return flag && `node has the flag ${flag}`;
}

const madeFrom = new WeakMap<TlsContext, TlsSettings>();

/** For a loop in another process. */
export const settingsOf = (context: TlsContext): TlsSettings | undefined => madeFrom.get(context);

/** A text says why the server is Node's to serve. */
export function credentialsOf(server: TlsServer): TlsContext | string {
  const origin = originOf(server);
  if (!origin) return 'it was made before the program began';
  const obstacle = obstacleOf(server, origin);
  if (obstacle) return obstacle;
  try {
    const identities = readIdentities('https', '', server);
    const ca = sourceOf('ca', server.ca);
    // Given one certificate, Node looks for its issuers among the authorities, and sends them too.
    for (const identity of identities) {
      if (!ca || identity.chain.length > 1) continue;
      identity.chain = chainOf(new X509Certificate(identity.chain[0]), readCertificates(ca)).map(({ raw }) => raw);
    }
    const settings: TlsSettings = {
      server: true,
      identities,
      trustsOpenSslStore: false,
      authorities: [],
      asksPeer: false,
      rejectsUnverified: false,
      policy: { ...policyOf(origin.defaults, server.minVersion), prefersOwnOrder: server.honorCipherOrder },
      alpn: server.ALPNProtocols ?? Buffer.alloc(0),
      ticketKeys: newTicketKeys(),
    };
    const context = createContext(settings);
    madeFrom.set(context, settings);
    return context;
  } catch (error) {
    return (error as Error).message.replace(/^The/, 'the');
  }
}
