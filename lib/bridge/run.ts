// The native side of `pentaloop run`: see native/binding/run_port.cc.
import type { SocketOptions } from '../types/options.js';
import { nativePart } from './addon.js';
import type { TlsContext } from './tls.js';

/** As in native/run/passthrough.h. */
export const enum PortEvent {
  Accepted,
  Secured,
  Data,
  Ended,
  Drained,
  Closed,
}

const enum Cell {
  Event,
  Size,
  Error,
  Taken,
}

/** A socket that listens already, or one from the acceptor with its block of counters. The loop duplicates it. */
export type PortSource = { listener: number } | { inbox: number; block: number };

export interface PortConfig {
  source: PortSource;
  tls: TlsContext | undefined;
  handshakeMs: number;
  counters: number;
  block: number;
}

/** A connection is named by its slot. Once it has closed, a call on it does nothing. */
export interface NativePort {
  readonly memory: ArrayBuffer;
  keepAlive(on: boolean): void;
  stopListening(): void;
  present(tls: TlsContext): void;
  /** Sends `stagedBytes` of the output, then as much of `more` as the socket takes. Returns 0 or -errno. */
  send(slot: number, stagedBytes: number, more?: Uint8Array): number;
  setReading(slot: number, on: boolean): void;
  end(slot: number): void;
  drop(slot: number, resets: boolean): void;
  describe(slot: number): string | undefined;
  descriptor(slot: number): number | undefined;
  /** Takes the socket out of the loop. The descriptor is the caller's. Unless it is `needed`, it is only welcome. */
  release(slot: number, needed: boolean): number | undefined;
}

/** What a port does for a supervisor. */
export interface SupervisedPort {
  /** While it does not, connections wait in the backlog. */
  setAccepting(on: boolean): void;
  /** Serves a duplicate of a connection that another process has accepted. */
  take(fd: number): void;
  /** From then on, a connection that could be handed on reads no further request. */
  stopReading(): void;
  /** True if the connection was idle, and is now the supervisor's. It only remains to be closed here. */
  handOn(slot: number): boolean | undefined;
}

interface Run {
  readonly inputAt: number;
  readonly outputAt: number;
  open(onEvent: (slot: number) => void, config: PortConfig): NativePort & SupervisedPort;
  startHeartbeat(counters: number, block: number): void;
  /** listen(2). Returns 0 or -errno. */
  listen(fd: number, backlog: number): number;
  configure(fd: number, options: SocketOptions): void;
}

export const run = nativePart<Run>('run');

/** One server's loop, and the memory in which bytes cross. */
export class PortLink {
  readonly native: NativePort & SupervisedPort;
  readonly output: Buffer;
  private readonly input: Buffer;
  private readonly cells: Int32Array;

  constructor(config: PortConfig, onEvent: (event: PortEvent, slot: number) => void) {
    this.native = run.open((slot) => onEvent(this.cells[Cell.Event], slot), config);
    const { memory } = this.native;
    this.cells = new Int32Array(memory, 0, Cell.Taken + 1);
    this.input = Buffer.from(memory, run.inputAt, run.outputAt - run.inputAt);
    this.output = Buffer.from(memory, run.outputAt);
  }

  /** A copy of the bytes that the event carries. */
  takeInput(from = 0): Buffer {
    const bytes = Buffer.allocUnsafe(this.inputBytes - from);
    this.input.copy(bytes, 0, from, this.inputBytes);
    return bytes;
  }

  get inputBytes(): number {
    return this.cells[Cell.Size];
  }

  inputText(mostBytes: number): string {
    return this.input.toString('latin1', 0, Math.min(mostBytes, this.inputBytes));
  }

  /** Why the event's connection has closed: 0 or -errno. */
  get error(): number {
    return this.cells[Cell.Error];
  }

  /** How much of `more` the last send() took. */
  get takenBytes(): number {
    return this.cells[Cell.Taken];
  }
}

export interface Endpoint {
  address: string;
  family: string;
  port: number;
}

export interface TlsTerms {
  version: string;
  cipher: string;
  standardCipher: string;
  resumed: boolean;
  protocol: string;
  serverName: string;
}

export interface Description {
  remote: Endpoint | undefined;
  local: Endpoint | undefined;
  tls: TlsTerms | undefined;
}

const endpointOf = (address: string, port: string): Endpoint | undefined =>
  address ? { address, family: address.includes(':') ? 'IPv6' : 'IPv4', port: Number(port) } : undefined;
const fromHex = (hex: string): string => Buffer.from(hex, 'hex').toString('latin1');

/** Reads the line that native/net/description.h defines. */
export function parseDescription(line: string): Description {
  const [remoteHost, remotePort, localHost, localPort, version, cipher, standardCipher, resumed, protocol, name] =
    line.split(' ');
  return {
    remote: endpointOf(remoteHost, remotePort),
    local: endpointOf(localHost, localPort),
    tls: version
      ? {
          version,
          cipher,
          standardCipher,
          resumed: resumed === '1',
          protocol: fromHex(protocol),
          serverName: fromHex(name),
        }
      : undefined,
  };
}
