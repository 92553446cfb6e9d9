// What the supervisor of a program and that program's copies tell each other. None of it is on a request's path.
import type { LoopCommand } from '../managed/loops.js';
import type { Program } from '../options.js';

/** Where a copy has its two sockets to the supervisor. The first copy's parent is the supervisor. */
export const FIRST_COPY_FDS = { messages: 4, ledger: 5 };
export const OTHER_COPY_FDS = { messages: 5, ledger: 6 };

/** A listening socket, named by what the program has asked of listen(). */
export interface PortName {
  key: string;
  /** For reports. */
  label: string;
  /** That of a Unix socket's file. */
  path: string | undefined;
}

/** The descriptors in `fds` are sent ahead of their message, over the parent watch. */
export interface ReleaseStart {
  type: 'start';
  program: Program;
  /** Whether it is to run the code that an earlier release has saved. */
  hasSources: boolean;
  /** That code's, then one for each of `ports`, then the loops' counters', and then the admin port's. */
  fds: number[];
  /** How many more follow those: the sockets that systemd has opened. */
  activated: number;
  ports: PortName[];
  managed: boolean;
  /** The keys of the ports on which it has to listen to be ready. */
  expected: string[];
  /** Whether it accepts no connection until `serve`. */
  waits: boolean;
  restarts: number;
}

export type ToSupervised =
  | { type: 'serve' }
  /** It answers `alive`, unless it is stuck. */
  | { type: 'probe' }
  /** Idle ones, which an earlier release has accepted. It answers `took`. */
  | { type: 'connections'; keys: string[]; fds: number[] }
  /** The supervisor has closed that port. */
  | { type: 'forget'; key: string }
  /** It answers `leaving`, and later `drained`. With `hurried`, nobody else serves meanwhile. */
  | { type: 'leave'; hurried: boolean }
  /** For a copy that has outlived the first. */
  | { type: 'end' };

export type FromSupervised =
  /** With the socket, unless that came from the supervisor. */
  | { type: 'listening'; port: PortName; fds: number[] }
  | { type: 'closed'; key: string }
  /** Another copy: the supervisor's ends of its two sockets, and its parent watch. */
  | { type: 'copy'; fds: number[] }
  /** A `stop` brings a socket, on which the supervisor answers with its turn once the loop has obeyed. */
  | { type: 'loop'; key: string; command: LoopCommand; fds: number[] }
  /** The code that it has loaded, for its replacements. */
  | { type: 'sources'; fds: number[] }
  /** An error that nothing has caught so far. */
  | { type: 'threw'; stack: string }
  /** It asks to be replaced. `reason` completes "The program …". */
  | { type: 'unfit'; reason: string }
  | { type: 'ready' | 'alive' | 'took' | 'worked' | 'idle' | 'leaving' | 'drained' };

/** What a client gets in place of the reply that the program owes it. */
export const failureReply = (status: 500 | 504): string =>
  `HTTP/1.1 ${status} ${status === 500 ? 'Internal Server Error' : 'Gateway Timeout'}\r\n` +
  'Content-Length: 0\r\nConnection: close\r\n\r\n';
