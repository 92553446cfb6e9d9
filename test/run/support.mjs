import path from 'node:path';
import { fileURLToPath } from 'node:url';
import { request, spawnCli, until } from '../support/index.mjs';

/** @type {(name: string) => string} */
export const programFile = (name) => path.join(fileURLToPath(new URL('programs', import.meta.url)), name);

/**
 * Runs a program that prints `listening PORT`, and adds `port`, `url` and, with an admin port, `admin`.
 * @param {import('tap').Test} t
 * @param {string[]} args of `pentaloop run`
 * @param {object} [options] of spawnCli
 */
export async function startProgram(t, args, options) {
  const run = spawnCli(t, ['run', ...args], options);
  const [, port] = (await until(() => /^listening (\d+)$/m.exec(run.stdout) ?? (run.done && []))) ?? [];
  if (!port) throw new Error(`it does not listen\nstdout: ${run.stdout}\nstderr: ${run.stderr}`);
  const adminUrl = args.includes('--admin-port') && (await run.logged(/admin on (\S+)/))[1];
  return Object.assign(run, { port: Number(port), url: `http://127.0.0.1:${port}`, admin: { url: adminUrl } });
}

/** The first line of a script that is programs/started.cjs. */
export const STARTED = `const server = require(${JSON.stringify(programFile('started.cjs'))});\n`;

/** What that program says of itself. */
export const facts = async (server, target = '/') => JSON.parse((await request(server, target)).text);
