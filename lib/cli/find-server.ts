// Which server a command such as `top` is meant for.
import { execFileSync } from 'node:child_process';
import { readdirSync, readFileSync, statSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { failed } from '../monitoring/control.js';
import { invalidOption } from '../rules.js';
import { withoutUrlCredentials } from '../secrets.js';
import { describe, type ServerProcess } from './reach.js';
import { cutTo } from './words.js';

const LONGEST_COMMAND = 100;
/** A program may serve its first requests before the thread that answers commands has started. */
const STARTING_MS = 1000;
const RETRY_MS = 50;

const output = (file: string, ...args: string[]): string => execFileSync(file, args, { encoding: 'utf8' }).trim();

/** By the names that native/sys/control.cc gives to control sockets. On Linux, other users' are among them. */
function listeningPids(): number[] {
  const pidsIn = (text: string, name: string): number[] =>
    [...text.matchAll(new RegExp(`${name}(\\d+)$`, 'gm'))].map(([, pid]) => Number(pid));
  if (process.platform === 'linux')
    return pidsIn(readFileSync('/proc/net/unix', 'latin1'), ` @pentaloop/${statSync('/proc/self/ns/pid').ino}/`);
  const folder = process.platform === 'darwin' ? output('getconf', 'DARWIN_USER_TEMP_DIR') : '/tmp';
  return pidsIn(readdirSync(folder).join('\n'), `^pentaloop\\.${process.geteuid?.()}\\.`);
}

function commandLineOf(pid: number): string {
  try {
    const line =
      process.platform === 'linux'
        ? readFileSync(`/proc/${pid}/cmdline`, 'utf8')
        : output('ps', '-o', 'args=', '-p', String(pid));
    const words = withoutUrlCredentials(line.replace(/[\0\s]+/g, ' ').trim());
    const short = words.replace(/^\S*node \S*\/(pentaloop|cli\/main\.js) /, 'pentaloop ');
    return cutTo(LONGEST_COMMAND, short);
  } catch {
    return '(it has just ended)';
  }
}

function rowOf(server: ServerProcess, all: ServerProcess[]): string {
  const addressesOf = ({ addresses, children }: ServerProcess): string[] =>
    addresses.concat(all.filter(({ pid }) => children.includes(pid)).flatMap(addressesOf));
  const addresses = [...new Set(addressesOf(server))].join(', ');
  return `  ${String(server.pid).padEnd(8)} ${commandLineOf(server.pid)}${addresses && `  (on ${addresses})`}`;
}

/** The only server among these processes. Those that another of them has started for itself do not count. */
export async function chooseAmong(command: string, pids: number[]): Promise<number> {
  const answers = await Promise.all([...new Set(pids)].map((pid) => describe(pid).catch(() => [])));
  const all = answers.flat().sort((a, b) => a.pid - b.pid);
  const servers = all.filter(({ pid }) => !all.some(({ children }) => children.includes(pid)));
  if (servers.length === 1) return servers[0].pid;
  const text =
    servers.length === 0
      ? 'No server of yours is running. Start one with pentaloop run or pentaloop serve, or be the user who has'
      : [
          `${servers.length} servers of yours are running. Name one: pentaloop ${command} PID`,
          ...servers.map((server) => rowOf(server, all)),
        ].join('\n');
  throw failed(text);
}

export function readPid(command: string, text: string | undefined): number {
  if (/^[1-9]\d{0,8}$/.test(text ?? '')) return Number(text);
  throw invalidOption(`Name the server's process by its number: pentaloop ${command} PID`);
}

async function reach(pid: number): Promise<number> {
  for (const endMs = performance.now() + STARTING_MS; ; await sleep(RETRY_MS)) {
    try {
      return (await describe(pid)).pid;
    } catch (error) {
      if (performance.now() > endMs) throw error;
    }
  }
}

/** Checks that a server of this user has the PID. With none, it is the user's only server. */
export async function chooseServer(command: string, pid: string | undefined): Promise<number> {
  return pid === undefined ? chooseAmong(command, listeningPids()) : reach(readPid(command, pid));
}
