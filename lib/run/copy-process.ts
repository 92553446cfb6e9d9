// One life of one copy beyond the first.
import { readSync } from 'node:fs';
import type { Socket } from 'node:net';
import { join } from 'node:path';
import { host } from '../bridge/host.js';
import { IpcChannel } from '../ipc-channel.js';
import { Child, inheritedFlags, IPC_FD, ownInspector } from '../supervisor/process/child.js';
import { COPY_VARIABLE, type FromCopy, mapDescriptors, type ToCopy } from './copy-messages.js';

/** As they are before the program can change them. */
const [cwd, env, flags] = [process.cwd(), { ...process.env }, [...inheritedFlags(), ...ownInspector(process.execArgv)]];

export interface CopyEvents {
  onMessage(message: FromCopy): void;
  /** Called once. `how` completes "The copy …". */
  onEnd(how: string): void;
}

export class CopyProcess {
  /** Under a supervisor, gives that its ends of a new copy's two sockets, and the copy's parent watch. */
  static introduce: ((fds: number[]) => void) | undefined;
  readonly child: Child;
  private readonly ipc: IpcChannel<ToCopy, FromCopy> | undefined;

  /** It loads nothing until it is sent `start`. */
  constructor(events: CopyEvents) {
    const NODE_OPTIONS = `--require ${JSON.stringify(join(__dirname, 'copy-preload.js'))} ${env.NODE_OPTIONS ?? ''}`;
    const child = (this.child = new Child(join(__dirname, 'copy-main.js'), {
      cwd,
      flags,
      env: { ...env, NODE_OPTIONS, [COPY_VARIABLE]: JSON.stringify(env.NODE_OPTIONS ?? null) },
      more: CopyProcess.introduce ? ['pair', 'pair'] : [],
      // Or it would get a terminal's signals twice.
      detached: true,
    }));
    child.onEnd('exit', ({ how }) => {
      child.cut();
      for (const fd of child.ends) host.close(fd);
      this.ipc?.socket.destroy();
      events.onEnd(how);
    });
    if (!child.process) return;
    child.process.unref();
    this.ipc = new IpcChannel((child.socket(IPC_FD) as Socket).unref(), events.onMessage);
    try {
      CopyProcess.introduce?.([...child.ends, child.parentWatch]);
    } catch {
      child.kill();
    }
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
    if (!this.ipc || this.ipc.socket.destroyed) return;
    try {
      this.ipc.send(mapDescriptors(message, this.child.pass));
    } catch {
      this.child.kill();
    }
  }
}
