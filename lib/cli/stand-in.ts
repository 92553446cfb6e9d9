// The command's own process, when the server is another: under a launcher such as npm, and as process 1. It passes on
// signals and commands, reaps orphans, and ends as its child does.
import { spawn, type StdioOptions } from 'node:child_process';
import { once } from 'node:events';
import { closeSync } from 'node:fs';
import { constants } from 'node:os';
import { setTimeout as sleep } from 'node:timers/promises';
import { service } from '../bridge/service.js';
import { askServer, type Call, serveCommands } from '../monitoring/control.js';
import { offer } from '../monitoring/reach.js';
import { COMMAND, startEnvironment } from '../supervisor/exec.js';
import { givenSockets, sendToSystemd } from '../supervisor/systemd.js';
import { relayParentMessages } from '../supervisor/process/parent-messages.js';

/** For a server to say that the launcher has passed a signal on. Many take a second one for "do not wait". */
const HEARING_MS = 250;

interface Terms {
  env: NodeJS.ProcessEnv;
  /** For a launcher. Without it, the child is the server. */
  onServer?: () => void;
}

/** Resolves with the exit code. */
export async function standIn(file: string, args: string[], { env, onServer }: Terms): Promise<number> {
  const stdio: StdioOptions = [0, 1, 2, ...givenSockets(), ...(process.connected ? ['ipc' as const] : [])];
  const child = spawn(file, args, { env, stdio });
  const exited = once(child, 'exit') as Promise<[number | null, NodeJS.Signals | null]>;
  // It has not started, and this rejects with the reason.
  if (child.pid === undefined) await exited;
  const pid = child.pid as number;
  service.relaySignals(pid);
  if (process.connected) relayParentMessages(child);
  for (const fd of givenSockets()) closeSync(fd);
  process.on('SIGCHLD', () => service.reapOrphans(pid));

  /** Each with a promise of its end. */
  const servers = new Map<number, Promise<unknown>>();
  const serving = ({ args: server, signal }: Call): Promise<unknown> => {
    const ended = once(signal, 'abort').then(() => servers.delete(server as number));
    servers.set(server as number, ended);
    onServer?.();
    return ended;
  };
  const children = (): number[] => (onServer ? [...servers.keys()] : [pid]);
  const passOn = async (name: string, call: Call): Promise<void> => {
    const targets = children();
    if (targets.length === 0) throw new Error(`No program that ${process.pid} has started listens so far`);
    for (const target of targets) await askServer(target, name, call.args, call.signal, call.send);
  };
  const stopping = new Set<unknown>();
  const signalled = (call: Call): unknown => stopping.add(call.args);
  serveCommands({ serving, signalled, notify: (call) => sendToSystemd(String(call.args)) }, passOn);
  offer({ children });

  const [code, signal] = await exited;
  if (onServer) sendToSystemd('STOPPING=1');
  // A shell dies of a signal without passing it on.
  const ending = service.lastEndingSignal();
  const keepAlive = setInterval(() => {}, 60_000);
  for (const [server, ended] of servers) {
    service.relaySignals(server);
    await Promise.race([ended, sleep(HEARING_MS, undefined, { ref: false })]);
    try {
      if (ending && servers.has(server) && !stopping.has(server)) process.kill(server, ending);
    } catch {
      // It has just ended.
    }
    await ended;
  }
  clearInterval(keepAlive);
  service.relaySignals(0);
  if (!signal) return code ?? 1;
  process.kill(process.pid, signal);
  // The kernel spares process 1 a signal that it does not handle.
  return 128 + constants.signals[signal];
}

/**
 * Process 1 gets the children that others leave behind, and no signal ends it unless it has a handler. In the server's
 * own process, nothing could tell those children from the program's.
 */
export const beProcessOne = (): Promise<number> =>
  standIn(process.execPath, [...process.execArgv, COMMAND, ...process.argv.slice(2)], { env: startEnvironment() });
