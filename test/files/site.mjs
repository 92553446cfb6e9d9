import fs from 'node:fs';
import path from 'node:path';
import { KiB, MiB, noise, scratch, start } from '../support/index.mjs';

export const small = Buffer.from('0123456789');
/** Goes by sendfile, in one window. */
export const medium = noise(100 * KiB, 'medium');
export const large = noise(3 * MiB + 17, 'large');

/** Serves app.mjs from a folder of its own. `at(name)` is a path in that. */
export async function startSite(t, options, files) {
  const dir = scratch(t, {
    'app.mjs': fs.readFileSync(new URL('app.mjs', import.meta.url)),
    'secret.txt': 'secret',
    'current/version.txt': 'one',
    'public/a.txt': small,
    'public/medium.png': medium,
    'public/large.bin': large,
    ...files,
  });
  const at = (name) => path.join(dir, name);
  return { at, server: await start(t, at('app.mjs'), options) };
}

/** The target at which the app returns `reply`. */
export const replying = (reply) => `/reply?with=${encodeURIComponent(JSON.stringify(reply))}`;
