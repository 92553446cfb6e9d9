import { constants } from 'node:os';
import type { Endpoint } from './host.js';
import { type Bytes, io, type Reactor } from './io.js';
import type { TlsContext, TlsOutcome } from './tls.js';

/** Try again after the next `onReady`. */
export const AGAIN = -constants.errno.EAGAIN;
/** `tlsOutcome` says why. */
export const TLS_FAILED = -constants.errno.EPROTO;

/** This thread's reactor, made on first use. */
let reactor: Reactor;
let readySlots: Int32Array;
let received: Buffer;
const links: (Link | undefined)[] = [];
let awaited = 0;

function dispatch(count: number): void {
  for (let i = 0; i < count; i++) links[readySlots[i]]?.onReady();
}

/** The native side of one outgoing connection. Nothing here waits, and results below zero are -errno. */
export class Link {
  private readonly slot: number;
  private isAwaited = false;
  private isSecure = false;

  /** Starts to connect. `onReady` is a hint that one of the calls below may get further. */
  constructor(
    endpoint: Endpoint,
    public onReady: () => void,
  ) {
    if (!reactor) {
      reactor = io.createReactor(dispatch);
      readySlots = new Int32Array(reactor.readySlots);
      received = Buffer.from(reactor.received);
    }
    this.slot = reactor.open(endpoint);
    links[this.slot] = this;
  }

  /** 0 once connected. */
  connectStatus(): number {
    return reactor.connectStatus(this.slot);
  }

  /** Once connected. `shake` comes next. */
  startTls(context: TlsContext, host: string): void {
    reactor.startTls(this.slot, context, host);
    this.isSecure = true;
  }

  /** 0 once the handshake is done. */
  shake(): number {
    return reactor.shake(this.slot);
  }

  /** Undefined for a plain connection. */
  tlsOutcome(): TlsOutcome | undefined {
    return this.isSecure ? reactor.tlsOutcome(this.slot) : undefined;
  }

  /** Returns how many bytes it gave to `sink`, which must copy them, or 0 at the end. */
  read(sink: { append(bytes: Buffer, size: number): void }): number {
    const size = reactor.read(this.slot);
    if (size > 0) sink.append(received, size);
    return size;
  }

  /** Returns how many bytes were not taken. Those must come first in the next write. */
  write(data: Bytes): number {
    return reactor.write(this.slot, data);
  }

  endWriting(): void {
    reactor.endWriting(this.slot);
  }

  /** Whether the peer has neither closed nor sent anything unread. */
  isQuiet(): boolean {
    return reactor.isQuiet(this.slot);
  }

  /** A link keeps its thread alive only while somebody waits for it. */
  setAwaited(on: boolean): void {
    if (on === this.isAwaited) return;
    this.isAwaited = on;
    awaited += on ? 1 : -1;
    if (awaited === (on ? 1 : 0)) reactor.keepAlive(on);
  }

  /** The last call. */
  close(): void {
    this.setAwaited(false);
    links[this.slot] = undefined;
    reactor.close(this.slot);
  }
}
