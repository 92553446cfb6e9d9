// Runs clang-format and clang-tidy on all C and C++, or on the files and folders given. --fix reformats.
//
// Most of clang-tidy's time goes on the standard library's headers, once for each translation unit.
// So each folder is checked as one unit, as it is built.
import { execFile } from 'node:child_process';
import { mkdtempSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { availableParallelism, tmpdir } from 'node:os';
import { dirname, extname, join, resolve } from 'node:path';
import { parseArgs } from 'node:util';
import { filesUnder } from './files.mjs';
import { addonIncludes, root, run } from './run.mjs';

const CXX_FLAGS = [
  ...['-xc++', '-std=c++20', `-I${join(root, 'native')}`, `-I${join(root, 'test/native')}`],
  ...['-DNAPI_VERSION=8', '-DNAPI_CPP_EXCEPTIONS', ...addonIncludes.flatMap((dir) => ['-isystem', dir])],
  // Paths through the standard library would use up the analyzer's budget for our own.
  ...['-Xclang', '-analyzer-config', '-Xclang', 'c++-stdlib-inlining=false,max-nodes=20000'],
];

const { values, positionals } = parseArgs({ options: { fix: { type: 'boolean' } }, allowPositionals: true });
const given = positionals.length > 0 ? positionals : ['native', 'test', 'bench'].map((dir) => join(root, dir));
const files = given
  .map((path) => resolve(path))
  .flatMap((path) => (statSync(path).isDirectory() ? filesUnder(path, /\.(c|cc|h)$/) : path));
if (files.length === 0) throw new Error(`No C or C++ in ${given.join(', ')}`);

const scratch = mkdtempSync(join(tmpdir(), 'pentaloop-lint-'));
process.on('exit', () => rmSync(scratch, { recursive: true }));
let units = 0;

/**
 * @param {string[]} batch
 * @returns {Promise<string>} the findings, empty if there are none
 */
function tidy(batch) {
  // The analyzer follows paths in included sources only if the unit has this name.
  const unit = join(scratch, `UnifiedSource${units++}.cc`);
  writeFileSync(unit, batch.map((file) => `#include "${file}"  // NOLINT(bugprone-suspicious-include)\n`).join(''));
  const input = extname(batch[0]) === '.c' ? [batch[0], '--'] : [unit, '--', '-ferror-limit=0', ...CXX_FLAGS];
  // Following paths is the slow part, and is kept for the code that ships.
  const checks = batch[0].startsWith(join(root, 'native')) ? [] : ['--checks=-clang-analyzer-*'];
  const args = ['--quiet', `--config-file=${join(root, '.clang-tidy')}`, '--header-filter=.*', ...checks, ...input];
  return new Promise((done) => {
    execFile('clang-tidy', args, { maxBuffer: Infinity }, (error, out) => done(error ? out || error.message : ''));
  });
}

/** @returns {string[][]} the largest first, so that no core is left with a long one at the end */
function batches() {
  /** @type {Map<string, string[]>} */
  const groups = new Map();
  for (const file of files) {
    const isProgram = ['bench/native', 'test/fuzz'].some((folder) => dirname(file) === join(root, folder));
    const key = isProgram ? file : dirname(file);
    groups.set(key, [...(groups.get(key) ?? []), file]);
  }
  return [...groups.values()].sort((a, b) => b.length - a.length);
}

const queue = batches();

/** @returns {Promise<void>} */
async function work() {
  for (let batch; (batch = queue.shift());) {
    const findings = await tidy(batch);
    if (findings === '') continue;
    console.error(findings.replaceAll(root, ''));
    process.exitCode = 1;
  }
}

const action = values.fix ? ['-i'] : ['--dry-run', '-Werror'];
run('clang-format', [`--style=file:${join(root, '.clang-format')}`, ...action, ...files]);
await Promise.all(Array.from({ length: availableParallelism() }, work));
