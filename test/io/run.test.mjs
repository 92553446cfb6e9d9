import fs from 'node:fs';
import path from 'node:path';
import { pathToFileURL } from 'node:url';
import { Worker } from 'node:worker_threads';
import { run } from 'pentaloop/io';
import t from 'tap';
import { digest, MiB, noise, range } from '../support/bytes.mjs';
import { isRunning } from '../support/processes.mjs';
import { scratch } from '../support/scratch.mjs';
import { until } from '../support/until.mjs';
import { peer, script } from './peers.mjs';

const sh = (source, options) => run('sh', ['-c', source], options);
const text = async (running) => String((await running).stdout);

/** True of a zombie too. */
function exists(pid) {
  try {
    return process.kill(Number(pid), 0);
  } catch {
    return false;
  }
}

/** A shell that starts a child, writes down both ids, and waits. */
function family(t) {
  const file = path.join(scratch(t, { ids: '' }), 'ids');
  const ids = async () => (await until(() => /(\d+) (\d+)\n/.exec(fs.readFileSync(file, 'utf8')))).slice(1).map(Number);
  return {
    source: `trap '' TERM; echo started; sleep 120 & echo $$ $! > ${file}; wait`,
    ids,
    async ended() {
      const [leader, child] = await ids();
      await until(() => !exists(leader) && !isRunning(child), 'the group to end');
    },
  };
}

t.test('codes, signals and both outputs', async (t) => {
  const result = await sh('echo out; echo err >&2; exit 3');
  t.strictSame(result, { code: 3, signal: null, stdout: Buffer.from('out\n'), stderr: Buffer.from('err\n') });
  t.has(await sh('kill -TERM $$'), { code: null, signal: 'SIGTERM' });
  t.has(await sh('kill -PIPE $$'), { signal: 'SIGPIPE' }, 'Node ignores SIGPIPE, and its children must not');
});

t.test('arguments stay text', async (t) => {
  const args = ['a b', '$HOME', '; echo no', '*', '', 'é"\'', '\n'];
  t.equal(await text(run('printf', ['[%s]', ...args])), args.map((arg) => `[${arg}]`).join(''));
});

t.test('input', async (t) => {
  const input = noise(8 * MiB);
  t.equal(digest((await run('cat', [], { input })).stdout), digest(input));
  t.equal(await text(run('cat', [], { input: 'é' })), 'é');
  t.equal(await text(run('cat')), '', 'is empty by default');
  t.has(await run('true', [], { input }), { code: 0 }, 'need not be read');
});

t.test('cwd and env', async (t) => {
  const dir = scratch(t, { 'bin/hello': '#!/bin/sh\necho "$GREETING"', plain: '' });
  fs.chmodSync(path.join(dir, 'bin/hello'), 0o755);
  t.equal(await text(run('pwd', ['-P'], { cwd: pathToFileURL(dir) })), `${dir}\n`);
  t.equal(await text(run('env', [], { env: { A: 'b=c', B: undefined } })), 'A=b=c\n');
  t.equal(await text(run('hello', [], { env: { PATH: `${dir}/bin`, GREETING: 'hi' } })), 'hi\n');
  process.env.GREETING = 'inherited';
  t.equal(await text(run('bin/hello', [], { cwd: dir })), 'inherited\n');

  await t.rejects(run('pentaloop-missing'), { code: 'ENOENT', path: 'pentaloop-missing' });
  await t.rejects(run('echo hi'), { code: 'ENOENT', message: /no shell/ });
  await t.rejects(run(`${dir}/plain`), { code: 'EACCES' });
  await t.rejects(run('true', [], { cwd: `${dir}/gone` }), { code: 'ENOENT', syscall: 'chdir', path: `${dir}/gone` });
});

t.test('bad arguments are named', async (t) => {
  const calls = [
    [run(''), /program/],
    [run('echo', 'hi'), /array/],
    [run('echo', ['a\0b']), /argument 0/],
    [run('echo', [], { shell: true }), /no option "shell"/],
    [run('echo', [], { env: { 'A=': 'b' } }), /env/],
    [run('echo', [], { input: {} }), /input/],
  ];
  await Promise.all(calls.map(([call, message]) => t.rejects(call, { code: 'ERR_INVALID_OPTION', message })));
});

t.test('output past maxBytes ends the program', async (t) => {
  t.equal(await text(run('printf', ['12345'], { maxBytes: 5 })), '12345');
  const error = await run('yes', [], { maxBytes: 5 }).catch((error) => error);
  t.same([error.code, String(error.stdout)], ['ERR_OUTPUT_TOO_LARGE', 'y\ny\ny']);
  await t.rejects(sh('printf 123; printf 456 >&2', { maxBytes: 5 }), { code: 'ERR_OUTPUT_TOO_LARGE' });
});

t.test('the whole group is killed', async (t) => {
  await t.test('by a signal', async (t) => {
    const group = family(t);
    const controller = new AbortController();
    const running = sh(group.source, { signal: controller.signal }).catch((error) => error);
    await group.ids();
    controller.abort();
    const error = await running;
    t.same([error.code, String(error.stdout)], ['ABORT_ERR', 'started\n']);
    await group.ended();
  });
  await t.test('by a timeout, also once the leader has exited or closed its output', async (t) => {
    for (const source of ['sleep 30', 'sleep 30 &', 'exec >&- 2>&-; sleep 30']) {
      const started = performance.now();
      await t.rejects(sh(source, { timeoutMs: 50 }), { code: 'ETIMEDOUT' });
      t.ok(performance.now() - started < 25_000, 'before the sleep was over');
    }
  });
  await t.test('when its worker is terminated', async (t) => {
    const group = family(t);
    const worker = new Worker(`require('pentaloop/io').run('sh', ['-c', ${JSON.stringify(group.source)}])`, {
      eval: true,
    });
    await group.ids();
    await worker.terminate();
    await t.resolves(group.ended());
  });
  await t.test('when its process exits', async (t) => {
    const group = family(t);
    const parent = script(
      t,
      `process.on('SIGUSR2', () => process.exit()); io.run('sh', ['-c', ${JSON.stringify(group.source)}]);`,
    );
    await group.ids();
    parent.child.kill('SIGUSR2');
    t.has(await parent.exit(), { code: 0 });
    await group.ended();
  });
  await t.test('when its process is killed, after other programs have come and gone', async (t) => {
    const groups = [family(t), family(t)];
    const runs = groups.map(({ source }) => `io.run('sh', ['-c', ${JSON.stringify(source)}]); await io.run('true');`);
    const parent = script(t, `${runs.join('')} console.error('running');`);
    const ids = (await Promise.all(groups.map((group) => group.ids()))).flat();
    await parent.logged(/running/);
    parent.child.kill('SIGKILL');
    t.ok(await until(() => !ids.some(isRunning), 'the groups to end'));
  });
});

t.test('nothing leaks: no descriptor into the child, no zombie or descriptor out of it', async (t) => {
  await peer(t);
  const count = () => fs.readdirSync('/dev/fd').length;
  const before = count();
  const probe =
    'echo $$; for fd in $(seq 3 200); do if [ -S /dev/fd/$fd ] || [ -p /dev/fd/$fd ]; then echo $fd; fi; done';
  const outputs = await Promise.all(range(20).map(() => text(sh(probe))));
  t.same(
    outputs.filter((output) => !/^\d+\n$/.test(output)),
    [],
  );
  t.same(outputs.filter(exists), []);
  await t.resolves(until(() => count() <= before));
});
