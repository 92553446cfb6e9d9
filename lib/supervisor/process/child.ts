// Starts a Node process that lasts no longer than this one: a worker of `serve`, or a copy or a release under `run`.
import { type ChildProcess, type IOType, spawn, type SpawnOptions } from 'node:child_process';
import type { Duplex } from 'node:stream';
import { host } from '../../bridge/host.js';
import { processes } from '../../bridge/processes.js';

/** The sockets that it inherits, after its standard streams. Those of `more` follow. */
export const PARENT_WATCH_FD = 3;
export const IPC_FD = 4;

/** Node's flags that are about the parent's own script or debugging port. */
const OWN_FLAG = /^(--(inspect|input-type|test|watch|eval|print)|-(e|p|pe)$)/;

export function inheritedFlags(): string[] {
  let own = false;
  // What does not begin with a dash is the value of the flag before it.
  return process.execArgv.filter((word) => !(own = word.startsWith('-') ? OWN_FLAG.test(word) : own));
}

const INSPECT = /^--inspect(?:-brk|-wait)?(=.*)?$/;

/** What gives another process a debugging port too, if `flags` ask for one. It prints the port, and waits for nobody. */
export function ownInspector(flags: string[]): string[] {
  const asked = flags.filter((word) => INSPECT.test(word)).map((word) => word.replace(INSPECT, '--inspect$1'));
  return asked.length > 0 ? [...asked, '--inspect-port=0'] : [];
}

export interface ChildOptions extends Pick<SpawnOptions, 'cwd' | 'env' | 'detached'> {
  flags?: string[];
  stdin?: IOType;
  more?: (IOType | 'ipc' | number)[];
}

export const describeExit = (code: number | null, signal: string | null): string =>
  signal ? `was killed by ${signal}` : `exited with code ${code}`;

export class Child {
  /** If it has no `pid`, it has no sockets either, and `error` and `close` follow. */
  readonly process: ChildProcess;
  /** -1 once it is cut. */
  parentWatch: number;

  constructor(entry: string, { flags = inheritedFlags(), stdin = 'ignore', more = [], ...options }: ChildOptions) {
    const [parentWatch, farEnd] = processes.createSocketPair();
    this.parentWatch = parentWatch;
    try {
      const stdio = [stdin, 'inherit' as const, 'inherit' as const, farEnd, 'pipe' as const, ...more];
      this.process = spawn(process.execPath, [...flags, entry], { ...options, stdio });
    } catch (error) {
      this.cut();
      throw error;
    } finally {
      host.close(farEnd);
    }
  }

  /** A write to a child that has just died fails. Node would then close the socket, and with it the unread reason. */
  socket(fd: number): Duplex {
    const socket = this.process.stdio[fd] as Duplex;
    const { _write, _writev } = socket;
    socket._write = (chunk, encoding, done) => _write.call(socket, chunk, encoding, () => done());
    socket._writev = (chunks, done) => _writev?.call(socket, chunks, () => done());
    return socket;
  }

  /** Sends a descriptor ahead of the message that names it. */
  readonly pass = (fd: number): number => {
    processes.sendDescriptor(this.parentWatch, fd);
    return fd;
  };

  /** The child then answers its clients, and exits. */
  cut(): void {
    if (this.parentWatch >= 0) host.close(this.parentWatch);
    this.parentWatch = -1;
  }
}
