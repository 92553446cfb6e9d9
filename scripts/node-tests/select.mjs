// Finds Node's tests in a folder, and reads each before any is run.
import { createHash } from 'node:crypto';
import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';

/**
 * @typedef {object} Test
 * @property {string} name
 * @property {string} file
 * @property {string} hash of its text
 * @property {string[]} flags for node
 * @property {boolean} alone it must not run beside another
 * @property {string | undefined} leftOut why it is never run
 */

const DIALS = /\b(get|request|connect|createConnection|createSocket|addRequest|ClientRequest|fetch)\(|\]\(/;
/** A host that is spelled out: in the URL that a client is given, or as an option or a variable. */
const HOSTS = [
  /\b(?:get|request|fetch|URL|parse)\(\s*['"`]https?:\/\/(?:[^/@'"`]*@)?(?!\$\{)([^/:'"`]+)/g,
  /\bhost(?:name)?['"]?\s*[:=]\s*['"`](?!\$\{)([^'"`:]+)/g,
];
const LOOPBACK = /^(localhost|127(\.\d+){3})$/;

/**
 * It errs on the side of leaving out: a test that names another host may never dial it.
 * @param {string} source
 * @returns {string | undefined}
 */
export function reasonToLeaveOut(source) {
  const code = source.replace(/^\s*\/\/.*/gm, '').replace(/headers\s*[:=,]\s*\{[^}]*\}/gi, '');
  if (code.includes('common/internet')) return 'it uses hosts of the internet';
  if (!DIALS.test(code)) return undefined;
  if (!code.includes('.listen(')) return 'it has a client, and no server of its own';
  const hosts = HOSTS.flatMap((pattern) => [...code.matchAll(pattern)].map(([, host]) => host));
  const other = hosts.find((host) => !LOOPBACK.test(host));
  return other && `it names the host ${other}`;
}

/**
 * @param {string} folder Node's `test`
 * @returns {Test[]}
 */
export function findTests(folder) {
  return ['parallel', 'sequential'].flatMap((kind) => {
    const names = existsSync(join(folder, kind)) ? readdirSync(join(folder, kind)) : [];
    return names
      .filter((name) => /^test-https?-.*\.m?js$/.test(name))
      .map((name) => {
        const file = join(folder, kind, name);
        const source = readFileSync(file, 'utf8');
        return {
          name: name.replace(/\.m?js$/, ''),
          file,
          hash: createHash('sha1').update(source).digest('hex'),
          flags: [...source.matchAll(/^\/\/ Flags:(.*)/gm)].flatMap(([, line]) => line.trim().split(/\s+/)),
          alone: kind === 'sequential',
          leftOut: reasonToLeaveOut(source),
        };
      });
  });
}
