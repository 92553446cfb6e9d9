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
  /** A `pair` is a socket whose near end stays a descriptor, in `ends`. */
  more?: ('pipe' | 'ipc' | 'pair')[];
}

export interface Exit {
  code: number | null;
  signal: NodeJS.Signals | null;
  /** Completes "The worker …". */
  how: string;
  /** Why it did not start. */
  error?: Error;
}

export class Child {
  /** Undefined if it could not be started. It has no sockets then, and `onEnd` tells why. */
  readonly process: ChildProcess | undefined;
  /** -1 once it is cut. */
  parentWatch = -1;
  /** They are the caller's. */
  readonly ends: number[] = [];
  private readonly failure: Promise<Error>;

  constructor(entry: string, { flags = inheritedFlags(), stdin = 'ignore', more = [], ...options }: ChildOptions) {
    const farEnds: number[] = [];
    const pair = (): number => {
      const [near, far] = processes.createSocketPair();
      this.ends.push(near);
      farEnds.push(far);
      return far;
    };
    try {
      const kinds = [stdin, 'inherit', 'inherit', 'pair', 'pipe', ...more] as const;
      const stdio = kinds.map((kind) => (kind === 'pair' ? pair() : kind));
      const child = spawn(process.execPath, [...flags, entry], { ...options, stdio });
      // For one that has started, an error says that a signal could not be sent, since it has given up its rights.
      this.failure = new Promise((resolve) => child.on('error', resolve));
      if (child.pid !== undefined) this.process = child;
    } catch (error) {
      this.failure = Promise.resolve(error as Error);
    }
    for (const fd of [...farEnds, ...(this.process ? [] : this.ends.splice(0))]) host.close(fd);
    this.parentWatch = this.ends.shift() ?? -1;
  }

  get pid(): number {
    return this.process?.pid ?? 0;
  }

  /** `close` comes after its last message. */
  onEnd(event: 'exit' | 'close', listener: (exit: Exit) => void): void {
    const onExit = (code: Exit['code'], signal: Exit['signal']): void =>
      listener({ code, signal, how: signal ? `was killed by ${signal}` : `exited with code ${code}` });
    const onFailure = (error: Error): void =>
      listener({ code: 1, signal: null, how: `did not start (${error.message})`, error });
    if (this.process) this.process.once(event, onExit);
    else void this.failure.then(onFailure);
  }

  kill(signal: NodeJS.Signals = 'SIGKILL'): void {
    this.process?.kill(signal);
  }

  /** A write to a child that has just died fails. Node would then close the socket, and with it the unread reason. */
  socket(fd: number): Duplex {
    const socket = this.process?.stdio[fd] as Duplex;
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
