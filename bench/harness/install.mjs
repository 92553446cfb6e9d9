// Gets the peers ready: npm packages, and the C programs in bench/native.
import { execFileSync, spawnSync } from 'node:child_process';
import { existsSync, mkdirSync, statSync } from 'node:fs';
import { delimiter, isAbsolute, join, resolve } from 'node:path';
import { fileURLToPath } from 'node:url';

/**
 * @param {...string} parts
 * @returns {string} a path from bench/
 */
export const inBench = (...parts) => resolve(fileURLToPath(new URL('..', import.meta.url)), ...parts);

// nginx is in sbin, which an ordinary user's PATH may lack.
export const PATH = [process.env.PATH, '/usr/sbin'].join(delimiter);

/**
 * @param {string} need a program's name, or an absolute path
 * @returns {boolean}
 */
export function isInstalled(need) {
  return isAbsolute(need) ? existsSync(need) : PATH.split(delimiter).some((dir) => existsSync(join(dir, need)));
}

/**
 * @param {string} output
 * @param {string} input
 * @returns {boolean}
 */
const isStale = (output, input) => !existsSync(output) || statSync(output).mtimeMs < statSync(input).mtimeMs;

/** @returns {void} */
export function installPeers() {
  if (!isStale(inBench('node_modules/.package-lock.json'), inBench('package-lock.json'))) return;
  console.error('Installing the peers');
  const args = ['ci', '--ignore-scripts', '--no-audit', '--no-fund'];
  const { status } = spawnSync('npm', args, { cwd: inBench(), stdio: ['ignore', 2, 2] });
  if (status !== 0) console.error('That failed. Subjects that need those packages will not be measured.');
}

/**
 * Builds bench/native/<name>.c, unless it is up to date.
 * @param {string} name
 * @param {string[]} [flags]
 * @returns {string} the path of the result
 */
export function compile(name, flags = []) {
  const [source, output] = [inBench('native', `${name}.c`), inBench('build', name)];
  if (isStale(output, source)) {
    mkdirSync(inBench('build'), { recursive: true });
    execFileSync('cc', ['-O2', '-Wall', '-Wextra', '-o', output, source, ...flags]);
  }
  return output;
}

/**
 * Builds bench/native/<name>.cc with the very objects that the addon is linked from, unless it is up to date.
 * @param {string} name
 * @returns {string} the path of the result
 */
export function compileWithEngine(name) {
  const [source, output] = [inBench('native', `${name}.cc`), inBench('build', name)];
  const objects = ['sys', 'memory', 'queue', 'codec', 'io', 'tls', 'loop'].map((folder) =>
    inBench(`../build/Release/obj.target/pentaloop/build/units/${folder}.o`),
  );
  if ([source, ...objects].some((input) => isStale(output, input))) {
    mkdirSync(inBench('build'), { recursive: true });
    const includes = ['../native', '../test/native'].map((folder) => `-I${inBench(folder)}`);
    execFileSync('c++', ['-std=c++20', '-O2', '-pthread', ...includes, '-o', output, source, ...objects, '-ldl']);
  }
  return output;
}
