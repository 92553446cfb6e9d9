// One life of one copy beyond the first.
import { readSync } from 'node:fs';
import type { Socket } from 'node:net';
import { join } from 'node:path';
import { host } from '../bridge/host.js';
import { processes } from '../bridge/processes.js';
import { IpcChannel } from '../ipc-channel.js';
import { Child, describeExit, inheritedFlags, IPC_FD, ownInspector } from '../supervisor/process/child.js';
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
  private readonly child: Child;
  private readonly ipc: IpcChannel<ToCopy, FromCopy> | undefined;
  private ended = false;

  /** It loads nothing until it is sent `start`. */
  constructor(events: CopyEvents) {
    const NODE_OPTIONS = `--require ${JSON.stringify(join(__dirname, 'copy-preload.js'))} ${env.NODE_OPTIONS ?? ''}`;
    const toSupervisor = CopyProcess.introduce ? [processes.createSocketPair(), processes.createSocketPair()] : [];
    const [nearEnds, farEnds] = [toSupervisor.map(([near]) => near), toSupervisor.map(([, far]) => far)];
    try {
      this.child = new Child(join(__dirname, 'copy-main.js'), {
        cwd,
        flags,
        env: { ...env, NODE_OPTIONS, [COPY_VARIABLE]: JSON.stringify(env.NODE_OPTIONS ?? null) },
        more: farEnds,
        // Or it would get a terminal's signals twice.
        detached: true,
      });
    } catch (error) {
      for (const fd of nearEnds) host.close(fd);
      throw error;
    } finally {
      for (const fd of farEnds) host.close(fd);
    }
    CopyProcess.introduce?.([...nearEnds, this.child.parentWatch]);
    const child = this.child.process;
    const onEnd = (how: string): void => {
      if (this.ended) return;
      this.ended = true;
      this.child.cut();
      for (const fd of nearEnds) host.close(fd);
      this.ipc?.socket.destroy();
      events.onEnd(how);
    };
    child.on('exit', (code, signal) => onEnd(describeExit(code, signal)));
    // Otherwise a signal could not be sent, since the program has given up its rights.
    child.on('error', (error) => child.pid === undefined && onEnd(`did not start (${error.message})`));
    child.unref();
    if (child.pid !== undefined)
      this.ipc = new IpcChannel((this.child.socket(IPC_FD) as Socket).unref(), events.onMessage);
  }

  get pid(): number {
    return this.child.process.pid ?? 0;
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
    try {
      this.ipc.send(mapDescriptors(message, this.child.pass));
    } catch {
      this.kill('SIGKILL');
    }
  }

  kill(signal: NodeJS.Signals): void {
    this.child.process.kill(signal);
  }
}
