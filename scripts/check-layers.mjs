// Checks that includes and imports run one way. An argument names another root than this project's.
import { readFileSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import ts from 'typescript';
import { filesUnder } from './files.mjs';
import { root } from './run.mjs';

/** A folder of native/, at any depth, may include from its own layer and from those before it. */
const NATIVE_LAYERS = [
  ['sys', 'memory', 'queue'],
  ['codec', 'tls'],
  ['io', 'load'],
  ['core'],
  ['dispatch'],
  ['net'],
  ['messaging', 'http'],
  ['http1', 'http2', 'cache', 'files'],
  ['loop', 'run'],
  ['binding'],
];
const NODE_HEADER = /^(node\/)?(napi|uv|v8|node|node_api|js_native_api)\b.*\.h$/;
const OS_HEADER = /^(sys\/(epoll|event|eventfd|sendfile|timerfd|signalfd)\.h|linux\/|mach\/)/;
const OS_CONDITIONAL = /^\s*#\s*(el)?if.*(__linux|__APPLE|BSD__|__GLIBC|_WIN32|PENTALOOP_(KQUEUE|PORTABLE|LINUX))/;
const IO_HEADER = /^sys\/(socket|sockets|transfer|poller)\.h$/;

/** @type {(folder: string) => number} */
const nativeLayer = (folder) => NATIVE_LAYERS.findIndex((layer) => layer.includes(folder));

/**
 * @param {string} file
 * @param {string} line
 * @returns {string | undefined} the rule that the line breaks
 */
function checkNativeLine(file, line) {
  const folder = basename(dirname(file));
  if (folder !== 'sys' && OS_CONDITIONAL.test(line)) return 'only native/sys has OS conditionals';
  const [, bracket, header] = /^\s*#\s*include\s*([<"])([^>"]+)/.exec(line) ?? [];
  if (!header) return;
  if (folder !== 'binding' && NODE_HEADER.test(header)) return `only native/binding includes ${header}`;
  if (folder !== 'sys' && OS_HEADER.test(header)) return `only native/sys includes ${header}`;
  if (folder === 'codec' && IO_HEADER.test(header)) return `a codec does no IO, so it may not include ${header}`;
  if (bracket === '"' && header.includes('..')) return 'an include is named from native/';
  if (nativeLayer(basename(dirname(header))) > nativeLayer(folder)) return `native/${folder} may not include ${header}`;
}

/**
 * The types and the small modules beside index.ts; the bridge; the rest; the command line.
 * @param {string} file
 * @returns {number}
 */
function libLayer(file) {
  if (/^lib\/(types\/|(?!index\.)[^/]+$)/.test(file)) return 0;
  if (file.startsWith('lib/bridge/')) return 1;
  return file.startsWith('lib/cli/') ? 3 : 2;
}

/**
 * @param {string} file
 * @param {string} specifier
 * @returns {string | undefined} the rule that the import breaks
 */
function checkImport(file, specifier) {
  const target = specifier.startsWith('.') ? join(dirname(file), specifier) : specifier;
  const loadsAddon = /^node-gyp-build$|^lib\/bridge\/addon\.js$|\.node$/.test(target);
  if (loadsAddon && !file.startsWith('lib/bridge/')) return 'only lib/bridge loads the addon';
  if (target.startsWith('lib/') && libLayer(target) > libLayer(file)) return `it may not import ${target}`;
}

/** @type {(place: string, rule: string | undefined) => void} */
function report(place, rule) {
  if (!rule) return;
  console.error(`${place}: ${rule}`);
  process.exitCode = 1;
}

process.chdir(process.argv[2] ?? root);

for (const file of filesUnder('native', /\.(cc|h)$/)) {
  if (nativeLayer(basename(dirname(file))) < 0) {
    report(file, 'its folder is in no layer: add it to scripts/check-layers.mjs');
    continue;
  }
  const lines = readFileSync(file, 'utf8').split('\n');
  lines.forEach((line, index) => report(`${file}:${index + 1}`, checkNativeLine(file, line)));
}

/** @type {{ place: string, from: string, to: string }[]} */
const crossings = [];

for (const file of filesUnder('lib', /\.[cm]?ts$/)) {
  const text = readFileSync(file, 'utf8');
  for (const { fileName, pos } of ts.preProcessFile(text, true, true).importedFiles) {
    const place = `${file}:${text.slice(0, pos).split('\n').length}`;
    const rule = checkImport(file, fileName);
    report(place, rule);
    const [from, to] = [file, join(dirname(file), fileName)].map((path) => /^lib\/([^/]+)\//.exec(path)?.[1]);
    if (!rule && fileName.startsWith('.') && from && to && from !== to) crossings.push({ place, from, to });
  }
}

/**
 * @param {string} start
 * @param {string} goal
 * @returns {string[] | undefined} the shortest chain of folders that import each other, from one to the other
 */
function chain(start, goal) {
  const chains = new Map([[start, [start]]]);
  for (const [folder, steps] of chains) {
    for (const { from, to } of crossings) if (from === folder && !chains.has(to)) chains.set(to, [...steps, to]);
  }
  return chains.get(goal);
}

for (const { place, from, to } of crossings) {
  const back = chain(to, from);
  report(place, back && `folders import each other in a circle: ${[from, ...back].join(' > ')}`);
}
