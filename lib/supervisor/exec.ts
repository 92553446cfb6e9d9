// Node's flags take effect only as it starts. So a command starts again, in the same process.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { service } from '../bridge/service.js';
import { givenSockets } from './systemd.js';

export const COMMAND = join(__dirname, '..', 'cli', 'main.js');

export const environmentOf = (pairs: string[]): NodeJS.ProcessEnv =>
  Object.fromEntries(pairs.map((pair) => pair.split(/=(.*)/s, 2) as [string, string]));

export const pairsOf = (env: NodeJS.ProcessEnv): string[] =>
  Object.entries(env).flatMap(([name, value]) => (value === undefined ? [] : `${name}=${value}`));

/** Without what `--env-file` has added, since a variable that is set beats the file when that is read again. */
export function startEnvironment(): NodeJS.ProcessEnv {
  try {
    return environmentOf(readFileSync('/proc/self/environ', 'utf8').split('\0').filter(Boolean));
  } catch {
    return { ...process.env };
  }
}

export function restartNode(args: string[], env = startEnvironment()): never {
  const channel = (process.channel as { fd?: number } | undefined)?.fd;
  const pairs = pairsOf({ ...env, NODE_CHANNEL_FD: channel?.toString() });
  return service.replaceProcess([process.execPath, ...args], pairs, [0, 1, 2, channel ?? [], givenSockets()].flat());
}
