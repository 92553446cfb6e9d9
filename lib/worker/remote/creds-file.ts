import { readFileSync } from 'node:fs';
import type * as Nats from '@nats-io/transport-node';
import { codedError } from '../../errors.js';
import { warn } from './warn.js';

/**
 * Reads `file` now, and throws if it is unfit, and again at each connection. The client gives up for good when an
 * authenticator throws, so a file that is just being replaced leaves what it held last in force.
 */
export function credsFileAuthenticator(client: typeof Nats, file: string): Nats.Authenticator {
  const read = (): Nats.Authenticator => {
    try {
      const authenticator = client.credsAuthenticator(readFileSync(file));
      // It parses only when it is called.
      authenticator();
      return authenticator;
    } catch (error) {
      throw codedError('ERR_BROKER', `The broker.credsFile ${file} cannot be used: ${(error as Error).message}`);
    }
  };
  let current = read();
  return (nonce) => {
    try {
      current = read();
    } catch (error) {
      warn(`${(error as Error).message}. What it held last is used`);
    }
    return current(nonce);
  };
}
