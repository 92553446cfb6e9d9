// Runs Node's own test-http-* and test-https-* in one mode, and compares with the known failures.
// See docs/development.md.
import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { availableParallelism } from 'node:os';
import { join, resolve } from 'node:path';
import { parseArgs } from 'node:util';
import { runAll } from './node-tests/execute.mjs';
import { findTests } from './node-tests/select.mjs';
import { root } from './run.mjs';

const USAGE = `usage: npm run test:node -- FOLDER [NAME...] [--mode node|run|offload|managed] [--flags='FLAGS OF RUN']
                                  [--jobs N] [--timeout-ms N] [--list]`;
const PRELOADS = ['idle-copies', 'count-shortcuts', 'early-layouts'].flatMap((name) => [
  '--require',
  join(root, `scripts/node-tests/${name}.cjs`),
]);
const RUN = [...PRELOADS, join(root, 'dist/cli/main.js'), 'run'];
const COMMANDS = {
  node: [],
  run: RUN,
  offload: [...RUN, '--offload', '/no-test-asks-for-this', '--workers', '2'],
  managed: [...RUN, '--model', 'amped', '--workers', '1'],
};
const SHOWN_LINES = 25;

function refuse(problem) {
  console.error(`${problem}\n${USAGE}`);
  process.exit(2);
}

const { values, positionals } = parseArgs({
  allowPositionals: true,
  options: {
    mode: { type: 'string', default: 'run' },
    flags: { type: 'string', default: '' },
    jobs: { type: 'string', default: String(availableParallelism()) },
    'timeout-ms': { type: 'string', default: '60000' },
    list: { type: 'boolean' },
  },
});
const { mode } = values;
const flags = values.flags.split(' ').filter(Boolean);
const limits = { jobs: Number(values.jobs), timeoutMs: Number(values['timeout-ms']) };
const [given, ...names] = positionals;
if (!given) refuse("Give the folder of Node's tests.");
if (!Object.hasOwn(COMMANDS, mode)) refuse(`There is no mode ${mode}.`);
if (mode === 'node' && flags.length > 0) refuse('--flags are for run.');
if (!Object.values(limits).every((limit) => limit >= 1)) refuse('--jobs and --timeout-ms must be at least 1.');

// npm runs a script in the package's folder.
const base = resolve(process.env.INIT_CWD ?? '.', given);
const folder = existsSync(join(base, 'test/common')) ? join(base, 'test') : base;
const found = findTests(folder);
if (found.length === 0) refuse(`${folder} has no parallel/test-http-*.js.`);
for (const part of names) if (!found.some(({ name }) => name.includes(part))) refuse(`No test's name has ${part}.`);
const chosen = found.filter(({ name }) => names.length === 0 || names.some((part) => name.includes(part)));
const tests = chosen.filter(({ leftOut }) => !leftOut);

/** Runs `due` under node, and returns their results, and the status of every test that this Node has run here. */
async function baseline(isDue) {
  const file = join(folder, `baseline-${process.version}.json`);
  const statuses = existsSync(file) ? JSON.parse(readFileSync(file, 'utf8')) : {};
  const due = tests.filter((test) => isDue(statuses[test.hash]));
  const results = await runAll(due, COMMANDS.node, limits);
  for (const [{ hash }, { status }] of results) statuses[hash] = status;
  if (due.length > 0) writeFileSync(file, JSON.stringify(statuses));
  return { results, statuses };
}

async function measure() {
  const { results, statuses } = await baseline((status) => mode === 'node' || status === undefined);
  if (mode === 'node') return results;
  const passing = tests.filter(({ hash }) => statuses[hash] === 'passed');
  return runAll(passing, [...COMMANDS[mode], ...flags], limits);
}

/** Prints what has failed, and returns whether that is exactly what is known. */
function compare(results) {
  const label = [mode, ...flags].join(' ');
  const lists = JSON.parse(readFileSync(join(root, 'scripts/node-tests/known-failures.json'), 'utf8'));
  const known = mode === 'node' ? lists.node : { ...lists.run, ...lists[mode], ...lists[label] };
  const counts = { passed: 0, skipped: 0, known: 0, new: 0, mended: 0 };
  for (const [{ name }, { status, output }] of results) {
    // To skip what node does not skip is to fail.
    const failed = status === 'failed' || (status === 'skipped' && mode !== 'node');
    counts[failed ? (known[name] ? 'known' : 'new') : status]++;
    if (failed && known[name]) {
      console.log(`known: ${name}: ${known[name]}`);
    } else if (failed) {
      console.log(`FAILED: ${name} ${output.split('\n').slice(0, SHOWN_LINES).join('\n    ')}`);
    } else if (status === 'passed' && lists[label]?.[name]) {
      counts.mended++;
      console.log(`PASSED: ${name}, so take it out of known-failures.json`);
    }
  }
  for (const name of mode === 'node' ? [] : ['heads', 'layouts', 'headers', 'fields', 'replies', 'ends']) {
    const byTest = [...results.values()].map(({ shortcuts }) => shortcuts.reduce((sum, each) => sum + each[name], 0));
    const [requests, reached] = [byTest.reduce((sum, count) => sum + count, 0), byTest.filter(Boolean).length];
    console.log(`The shortcut for ${name} was taken by ${requests} requests, in ${reached} tests.`);
  }
  const others =
    mode === 'node' ? `${counts.skipped} skip themselves` : `${tests.length - results.size} do not pass under node`;
  console.log(
    `${label}: ${counts.passed} of ${results.size - counts.skipped} pass. Failures: ${counts.known} known, ${counts.new} new. ` +
      `Not counted: ${others}, ${chosen.length - tests.length} are left out.`,
  );
  return counts.passed + counts.known > 0 && counts.new + counts.mended === 0;
}

if (values.list) {
  for (const { name, leftOut } of chosen) console.log(leftOut ? `${name} is left out: ${leftOut}` : name);
} else if (!compare(await measure())) {
  process.exitCode = 1;
}
