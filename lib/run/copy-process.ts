// One life of one copy beyond the first.
import { type ChildProcess, spawn } from 'node:child_process';
import { readSync } from 'node:fs';
import type { Socket } from 'node:net';
import { join } from 'node:path';
import { host } from '../bridge/host.js';
import { processes } from '../bridge/processes.js';
import { IpcChannel } from '../ipc-channel.js';
import { COPY_VARIABLE, type FromCopy, IPC_FD, mapDescriptors, type ToCopy } from './copy-messages.js';

/** As they are before the program can change them. */
const { cwd, env, execArgv } = { cwd: process.cwd(), env: { ...process.env }, execArgv: [...process.execArgv] };

export interface CopyEvents {
  onMessage(message: FromCopy): void;
  /** Called once. `how` completes "The copy …". */
  onEnd(how: string): void;
}

export class CopyProcess {
  /** Whether it has been passed a signal to end. */
  signalled = false;
  private readonly child: ChildProcess;
  private readonly ipc: IpcChannel<ToCopy, FromCopy> | undefined;
  private readonly parentWatch: number;
  private ended = false;

  /** It loads nothing until it is sent `start`. */
  constructor(events: CopyEvents) {
    const [parentWatch, farEnd] = processes.createSocketPair();
    this.parentWatch = parentWatch;
    const NODE_OPTIONS = `--require ${JSON.stringify(join(__dirname, 'copy-preload.js'))} ${env.NODE_OPTIONS ?? ''}`;
    // The debugger's port is the first copy's.
    const flags = execArgv.filter((flag) => !flag.startsWith('--inspect'));
    try {
      this.child = spawn(process.execPath, [...flags, join(__dirname, 'copy-main.js')], {
        cwd,
        env: { ...env, NODE_OPTIONS, [COPY_VARIABLE]: JSON.stringify(env.NODE_OPTIONS ?? null) },
        stdio: ['ignore', 'inherit', 'inherit', farEnd, 'pipe'],
        // Or it would get a terminal's signals twice.
        detached: true,
      });
    } catch (error) {
      host.close(parentWatch);
      throw error;
    } finally {
      host.close(farEnd);
    }
    const { child } = this;
    const onEnd = (how: string): void => {
      if (this.ended) return;
      this.ended = true;
      host.close(parentWatch);
      this.ipc?.socket.destroy();
      events.onEnd(how);
    };
    child.on('exit', (code, signal) => onEnd(signal ? `was killed by ${signal}` : `exited with code ${code}`));
    // Otherwise a signal could not be sent, since the program has given up its rights.
    child.on('error', (error) => child.pid === undefined && onEnd(`did not start (${error.message})`));
    child.unref();
    if (child.pid !== undefined) this.ipc = new IpcChannel((child.stdio[IPC_FD] as Socket).unref(), events.onMessage);
  }

  get pid(): number {
    return this.child.pid ?? 0;
  }

  /** For a process that is exiting, and so cannot wait in its event loop. It discards the copy's messages. */
  get isRunning(): boolean {
    const fd = (this.ipc?.socket as { _handle?: { fd: number } | null } | undefined)?._handle?.fd;
    try {
      return fd !== undefined && readSync(fd, Buffer.alloc(1024)) > 0;
    } catch (error) {
      return (error as NodeJS.ErrnoException).code === 'EAGAIN';
    }
  }

  send(message: ToCopy): void {
    if (this.ended || !this.ipc) return;
    const pass = (fd: number): number => (processes.sendDescriptor(this.parentWatch, fd), fd);
    try {
      this.ipc.send(mapDescriptors(message, pass));
    } catch {
      this.kill('SIGKILL');
    }
  }

  kill(signal: NodeJS.Signals): void {
    this.child.kill(signal);
  }
}
