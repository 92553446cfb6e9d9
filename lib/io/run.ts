import { constants } from 'node:os';
import { fileURLToPath } from 'node:url';
import { type CommandResult, type CommandSettings, io } from '../bridge/io.js';
import { codedError } from '../errors.js';
import type { RunOptions, RunResult } from '../types/io.js';
import { checkBytes, checkInteger, checkName, checkText, invalid, MAX_BYTES, WAIT_KEYS } from './checks.js';
import { checkWait, Limit } from './limit.js';

const RUN_KEYS = ['input', 'maxBytes', 'cwd', 'env', ...WAIT_KEYS];

function environmentOf(env: RunOptions['env'] = process.env): string[] {
  if (typeof env !== 'object' || env === null || Array.isArray(env)) throw invalid('env', 'an object', env);
  return Object.entries(env)
    .filter(([, value]) => value !== undefined)
    .map(([name, value]) => {
      if (!/^[^=\0]+$/.test(name)) throw invalid('a name in env', 'free of "=" and NUL', name);
      return `${name}=${checkText(`env.${name}`, value)}`;
    });
}

function settingsOf(file: string, args: readonly string[], { input, maxBytes, cwd, env }: RunOptions): CommandSettings {
  if (!Array.isArray(args)) throw invalid('the arguments', 'an array of strings', args);
  return {
    file: checkName('the program', file),
    args: Array.from(args, (arg, i) => checkText(`argument ${i}`, arg)),
    environment: environmentOf(env),
    searchPath: env?.PATH ?? process.env.PATH ?? '/usr/bin:/bin',
    directory: cwd instanceof URL ? fileURLToPath(cwd) : checkText('cwd', cwd ?? ''),
    input: checkBytes('input', input ?? ''),
    maxBytes: checkInteger('maxBytes', maxBytes ?? 16 * 1024 * 1024, 0, MAX_BYTES),
  };
}

function resultOf({ code, signal, output, errors }: CommandResult): RunResult {
  // Real-time signals have no names of their own.
  const name = Object.entries(constants.signals).find(([, number]) => number === signal)?.[0] ?? `SIG${signal}`;
  return {
    code: code < 0 ? null : code,
    signal: signal === 0 ? null : (name as NodeJS.Signals),
    stdout: Buffer.from(output),
    stderr: Buffer.from(errors),
  };
}

function failureOf({ failure, overflowed }: CommandResult, settings: CommandSettings): Error | undefined {
  const { file, directory, maxBytes } = settings;
  if (overflowed) return codedError('ERR_OUTPUT_TOO_LARGE', `${file} wrote more than maxBytes (${maxBytes})`);
  if (!failure) return undefined;
  const path = failure.syscall === 'chdir' ? directory : file;
  const isCommandLine = failure.code === 'ENOENT' && failure.syscall === 'spawn' && file.includes(' ');
  const hint = isCommandLine ? ' (run uses no shell: pass the arguments as an array)' : '';
  return Object.assign(new Error(`${failure.message}, '${path}'${hint}`), failure, { path });
}

/**
 * Runs a program to its end, with no shell, from a thread of its own. An exit code other than 0 is a result
 * too. An error carries the output so far, as `stdout` and `stderr`.
 */
export async function run(file: string, args: readonly string[] = [], options: RunOptions = {}): Promise<RunResult> {
  checkWait('run', options, RUN_KEYS);
  const settings = settingsOf(file, args, options);
  let limit: Limit | undefined;
  const outcome = await new Promise<CommandResult>((resolve) => {
    const command = io.startCommand(settings, () => {
      limit?.clear();
      resolve(command.result());
    });
    limit = Limit.of(file, options);
    if (limit) limit.onExpiry = () => command.kill();
  });
  const result = resultOf(outcome);
  const error = limit?.error ?? failureOf(outcome, settings);
  if (!error) return result;
  // Hidden, so that logging the error does not log the program's output.
  throw Object.defineProperties(error, { stdout: { value: result.stdout }, stderr: { value: result.stderr } });
}
