// A program may give one of its sockets to another process.
import { ChildProcess } from 'node:child_process';
import { requireNodeHandle } from './socket.js';

interface Sender {
  send?: (message: unknown, handle: unknown, ...rest: unknown[]) => boolean;
}
interface Spawner extends Sender {
  spawn(options: { stdio?: unknown }): unknown;
}

function guardSend(sender: Sender): void {
  const { send } = sender;
  if (!send) return;
  sender.send = function (this: unknown, ...args) {
    requireNodeHandle(args[1]);
    return send.apply(this, args);
  };
}

/** A socket that goes to another process, in a message or as a standard stream, needs libuv's own handle. */
export function guardHandOvers(): void {
  guardSend(process as Sender);
  const prototype = ChildProcess.prototype as unknown as Spawner;
  const { spawn } = prototype;
  prototype.spawn = function (this: Spawner, options) {
    if (Array.isArray(options?.stdio)) options.stdio.forEach(requireNodeHandle);
    const result = spawn.call(this, options);
    guardSend(this);
    return result;
  };
}
