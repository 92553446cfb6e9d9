// Runs the project's tools for the other scripts.
import { execFileSync, spawnSync } from 'node:child_process';
import { delimiter, join } from 'node:path';
import { fileURLToPath } from 'node:url';

export const root = fileURLToPath(new URL('..', import.meta.url));
const PATH = join(root, 'node_modules', '.bin') + delimiter + process.env.PATH;

/**
 * Runs a command with its output shown, and exits if it fails.
 * @param {string} file
 * @param {string[]} args
 * @param {Record<string, string>} [env]
 * @returns {void}
 */
export function run(file, args, env = {}) {
  const { status, error } = spawnSync(file, args, { stdio: 'inherit', env: { ...process.env, PATH, ...env } });
  if (status === 0) return;
  console.error(`${file} failed${error ? `: ${error.message}` : ''}`);
  process.exit(status ?? 1);
}

/**
 * @param {string} file
 * @param {string[]} args
 * @returns {string} the command's standard output
 */
export function capture(file, args) {
  return execFileSync(file, args, { encoding: 'utf8', env: { ...process.env, PATH } });
}

/** The Node installation whose headers are compiled against. */
export const nodeDir = process.env.npm_config_nodedir ?? join(process.execPath, '..', '..');
export const addonIncludes = [join(nodeDir, 'include', 'node'), join(root, 'node_modules', 'node-addon-api')];
