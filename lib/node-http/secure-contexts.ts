// Node reads the defaults of node:tls when a server is made or given a new context, and not when it listens. A program
// may change them in between, so they are noted at that moment.
import { Server } from 'node:net';
import type { SecureContext } from 'node:tls';
import type * as Defaults from '../runtime/tls/defaults.js';

export interface ContextOrigin {
  defaults: Defaults.TlsDefaults;
  /** As Node made them, to tell whether the program has set its own. */
  ticketKeys: Buffer;
  /** A function in place of `tls.createSecureContext` may have asked for anything. */
  madeByNode: boolean;
}

interface Noted {
  context: SecureContext | undefined;
  origin: ContextOrigin | undefined;
}

const noted = new WeakMap<object, Noted>();

/* eslint-disable @typescript-eslint/no-require-imports -- most programs never need them */
function describe({ context }: SecureContext): ContextOrigin {
  const { createSecureContext } = require('node:tls') as { createSecureContext: () => unknown };
  return {
    defaults: (require('../runtime/tls/defaults.js') as typeof Defaults).currentDefaults(),
    ticketKeys: (context as { getTicketKeys(): Buffer }).getTicketKeys(),
    madeByNode: /new SecureContext\(secureProtocol/.test(String(createSecureContext)),
  };
}
/* eslint-enable */

/** A TLS server stores its context as `_sharedCreds`. Hearing that on node:net's prototype leaves node:tls unloaded. */
export function noteSecureContexts(): void {
  Object.defineProperty(Server.prototype, '_sharedCreds', {
    configurable: true,
    get(this: object) {
      return noted.get(this)?.context;
    },
    set(this: object, context: SecureContext | undefined) {
      noted.set(this, { context, origin: context?.context ? describe(context) : undefined });
    },
  });
}

/** Undefined for a server that a preloaded module made before `noteSecureContexts()`. */
export function originOf(server: object): ContextOrigin | undefined {
  return noted.get(server)?.origin;
}
