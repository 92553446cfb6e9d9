import { spawn } from 'node:child_process';
import path from 'node:path';
import { Journal } from './journal.mjs';
import './plain-children.mjs';
import { root, scratch } from './scratch.mjs';
import { until, within } from './until.mjs';

/** A Node process that is killed, if need be, when the test `t` ends. `stdout` and `stderr` grow as it writes. */
export function spawnNode(t, args, { env, cwd = root, descriptors, detached } = {}) {
  const limit = descriptors ? ['sh', '-c', `ulimit -n ${descriptors} && exec "$@"`, 'sh'] : [];
  const [file, ...rest] = [...limit, process.execPath, ...args];
  const child = spawn(file, rest, {
    cwd,
    detached,
    env: { ...process.env, PORT: undefined, HOST: undefined, ...env },
    stdio: ['ignore', 'pipe', 'pipe'],
  });
  const run = {
    child,
    stdout: '',
    stderr: '',
    done: false,
    /** Resolves with `{ code, signal, stdout, stderr }` once the process, and all that share its output, have ended. */
    exit: () => within(closed, `${args.join(' ')} to exit`),
    /** Waits until standard error matches `pattern`. */
    logged: (pattern) => until(() => pattern.exec(run.stderr), `${pattern} on standard error`),
  };
  for (const name of ['stdout', 'stderr']) child[name].setEncoding('utf8').on('data', (text) => (run[name] += text));
  const closed = new Promise((resolve) => {
    child.on('close', (code, signal) => {
      run.done = true;
      resolve({ code, signal, stdout: run.stdout, stderr: run.stderr });
    });
  });
  t.teardown(async () => {
    child.kill('SIGKILL');
    await run.exit();
  });
  return run;
}

export function spawnCli(t, args, options) {
  return spawnNode(t, [path.join(root, 'dist/cli/main.js'), ...args], options);
}

/** Runs the command to its end. */
export function runCli(t, args, options) {
  return spawnCli(t, args, options).exit();
}

/** Runs the command until its ready line, and adds that line's `url`, `port`, `model` and `workers`. */
export async function startCli(t, args, options) {
  const run = spawnCli(t, args, options);
  await until(() => run.stdout.includes('\n') || run.done, 'the ready line');
  const [, url, model, workers] = /^pentaloop serving (\S+) \(model (\w+), (\d+) workers?\)\n/.exec(run.stdout) ?? [];
  if (!url) throw new Error(`no ready line\nstdout: ${run.stdout}\nstderr: ${run.stderr}`);
  return Object.assign(run, { url, port: Number(new URL(url).port), model, workers: Number(workers) });
}

/** Like `startProbed`, in a process of its own: for tests of signals, standard error and limits of the process. */
export async function startProbedCli(t, app, options = {}, spawnOptions = {}) {
  const journal = new Journal(t);
  const config = { host: '127.0.0.1', port: 0, ...options, data: { ...options.data, journal: journal.dir } };
  const file = path.join(scratch(t, { 'config.json': JSON.stringify(config) }), 'config.json');
  const server = await startCli(t, ['serve', app, '--config', file], spawnOptions);
  return { server, journal };
}
