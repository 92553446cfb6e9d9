// Express hashes each body for its ETag with createHash(), whose object has a native half that the collector must free.
// That costs more than hashing a small body. crypto.hash() gives the same digest without the object.
import type * as Crypto from 'node:crypto';
import { shortcuts } from './shortcut-counts.js';

type Generate = (body: unknown, encoding?: string) => unknown;

const SETTING = 'etag fn';
const EXPRESS_OWN = /^function generateETag \(body, encoding\) \{[^}]*return etag\(buf, options\)\s*\}$/;
/** Of SHA-1 in base64, less the padding. */
const DIGEST_CHARS = 27;

/** Only if the app's function is Express's own, and gives the tags that are made here. */
export function tagBodiesCheaply(app: object): void {
  const { settings } = app as { settings?: Record<string, Generate | undefined> };
  const original = settings?.[SETTING];
  if (!settings || typeof original !== 'function' || !EXPRESS_OWN.test(String(original))) return;
  // eslint-disable-next-line @typescript-eslint/no-require-imports -- Express has loaded it, and others do not need it
  const crypto = require('node:crypto') as typeof Crypto;
  const { createHash, hash } = crypto;
  const methods = (crypto as unknown as { Hash: { prototype: Crypto.Hash } }).Hash.prototype;
  const { update, digest } = methods;
  const isNodes =
    String(createHash).includes('return new Hash(algorithm, options)') &&
    String(update).includes('this[kHandle].update(') &&
    String(digest).includes('this[kHandle].digest(') &&
    String(hash).includes('oneShotDigest(');
  if (!isNodes) return;

  const strongTag = (body: Buffer): string =>
    `"${body.length.toString(16)}-${hash('sha1', body, 'base64').slice(0, DIGEST_CHARS)}"`;
  const sample = Buffer.from('A body of more than fifteen bytes');
  const expected = original(sample);
  const prefix = ['', 'W/'].find((each) => each + strongTag(sample) === expected);
  if (prefix === undefined) return;

  const generateETag: Generate = (body, encoding) => {
    const isPatched = crypto.createHash !== createHash || methods.update !== update || methods.digest !== digest;
    if (isPatched || !Buffer.isBuffer(body)) return original(body, encoding);
    shortcuts.etags++;
    return prefix + strongTag(body);
  };
  // The program may have frozen its settings.
  Reflect.set(settings, SETTING, generateETag);
}
