// A program may draw the secret that signs its cookies at random as it starts. Every copy then uses the first one's.
import { isDeepStrictEqual } from 'node:util';
import { nameOf } from './names.js';
import { say } from './notes.js';
import { peers } from './peers.js';

/** The first copy's, by name. */
const secrets = new Map<string, unknown>();
/** For those that this copy had to use before it knew the first one's. */
const checks = new Map<string, () => void>();

peers.on('secret', (_from, id: string, secret: unknown) => {
  secrets.set(id, secret);
  checks.get(id)?.();
});

export function tellSecrets(workerId: number): void {
  for (const [id, secret] of secrets) peers.post(workerId, 'secret', id, secret);
}

const isKey = (value: unknown): boolean => typeof value === 'string' || Buffer.isBuffer(value);

/** An object that signs cannot be sent, but what it makes of a text shows whether it has the same key. */
function sampleOf(signer: unknown): unknown {
  const { sign } = Object(signer) as { sign?: (text: string) => unknown };
  return { signed: typeof sign === 'function' ? String(sign.call(signer, 'pentaloop')) : undefined };
}

/** Returns the secret to use in the place of `own`. */
export function sharedSecret(library: string, own: unknown, ...settings: unknown[]): unknown {
  const name = own ? nameOf(library, 'secret', ...settings) : undefined;
  if (!name) return own;
  const canSend = [own].flat().every(isKey);
  const secret = canSend ? own : sampleOf(own);
  if (peers.isFirst) {
    secrets.set(name.id, secret);
    for (const workerId of peers.others()) peers.post(workerId, 'secret', name.id, secret);
    return own;
  }
  const isSame = (): boolean => isDeepStrictEqual(secrets.get(name.id), secret);
  const check = (): void => {
    if (isSame()) return;
    say(`the copies have different secrets for ${library}, so each refuses the cookies of the others. Set a fixed one`);
  };
  if (!secrets.has(name.id)) checks.set(name.id, check);
  else if (canSend) return isSame() ? own : secrets.get(name.id);
  else check();
  return own;
}
