// Runs tests, each in a process group and a temporary folder of its own.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { closeSync, mkdtempSync, openSync, readFileSync, rmSync } from 'node:fs';
import { createServer } from 'node:net';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';

/**
 * @typedef {import('./select.mjs').Test} Test
 * @typedef {{ status: 'passed' | 'skipped' | 'failed', output: string, shortcuts: object[] }} Result
 */

const groups = new Set();

function endGroup(pid) {
  try {
    process.kill(-pid, 'SIGKILL');
  } catch (error) {
    if (error.code !== 'ESRCH') throw error;
  }
}

// Their groups do not get the terminal's signals.
process.on('exit', () => groups.forEach(endGroup));
for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP']) process.on(signal, () => process.exit(1));

/** In place of the fixed port that some tests use, which may be another program's. */
async function freePort() {
  const server = createServer().listen(0, '127.0.0.1');
  await once(server, 'listening');
  const { port } = server.address();
  await once(server.close(), 'close');
  return port;
}

/** @returns {Promise<Result>} */
async function runOne({ file, flags }, command, timeoutMs) {
  const scratch = mkdtempSync(join(tmpdir(), 'node-test-'));
  const env = {
    PATH: process.env.PATH,
    PENTALOOP_PREBUILD: process.env.PENTALOOP_PREBUILD,
    TMPDIR: scratch,
    NODE_TEST_DIR: scratch,
    NODE_COMMON_PORT: await freePort(),
    // Or a test that misses its flags starts itself again, under plain node.
    NODE_SKIP_FLAG_CHECK: '1',
  };
  // A file, since a pipe stays open for as long as any process that the test has left behind.
  const log = openSync(join(scratch, 'output'), 'w');
  const options = { cwd: dirname(dirname(dirname(file))), env, stdio: ['ignore', log, log], detached: true };
  const child = spawn(process.execPath, [...flags, ...command, file], options);
  closeSync(log);
  groups.add(child.pid);
  let ending;
  const timer = setTimeout(() => {
    ending = `did not end in ${timeoutMs} ms`;
    endGroup(child.pid);
  }, timeoutMs);
  const [code, signal] = await once(child, 'exit');
  clearTimeout(timer);
  endGroup(child.pid);
  groups.delete(child.pid);
  const output = readFileSync(join(scratch, 'output'), 'utf8');
  const counted = readFileSync(join(scratch, 'shortcuts'), { encoding: 'utf8', flag: 'a+' });
  const shortcuts = counted
    .split('\n')
    .slice(0, -1)
    .map((line) => JSON.parse(line));
  rmSync(scratch, { recursive: true, force: true, maxRetries: 3 });
  if (code !== 0)
    return { status: 'failed', output: `${ending ?? `ended with ${signal ?? code}`}\n${output}`, shortcuts };
  return { status: /^1\.\.0 # Skipped/m.test(output) ? 'skipped' : 'passed', output, shortcuts };
}

/**
 * @param {Test[]} tests
 * @param {string[]} command what stands between node's flags and the file
 * @param {{ jobs: number, timeoutMs: number }} limits
 * @returns {Promise<Map<Test, Result>>}
 */
export async function runAll(tests, command, { jobs, timeoutMs }) {
  const results = new Map();
  async function drain(queue) {
    while (queue.length > 0) {
      const test = queue.shift();
      results.set(test, await runOne(test, command, timeoutMs));
      process.stderr.write(results.get(test).status === 'failed' ? 'x' : '.');
    }
  }
  const together = tests.filter(({ alone }) => !alone);
  await Promise.all(Array.from({ length: jobs }, () => drain(together)));
  await drain(tests.filter(({ alone }) => alone));
  if (tests.length > 0) process.stderr.write('\n');
  return results;
}
