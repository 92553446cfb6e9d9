import { Flag, Kind } from '../../bridge/layout.js';
import type { Chunk } from '../../bridge/outbound.js';
import { invalidReply } from '../../errors.js';
import type { Link } from '../../runtime/link.js';
import { Outflow } from '../../runtime/outflow.js';
import { describe, isChunk } from '../../values.js';
import type { Framer } from './framing.js';

/** What the sending side tells the receiving side. */
export interface SenderEvents {
  /** There is room again, or the connection has resumed or ended. `drained` if a send has returned false. */
  onChange(drained: boolean): void;
  /** A send has found the connection closed, and not by the app. */
  onRefused(): void;
}

/** A TCP connection's sending side. */
export class Sender {
  ended = false;
  destroyed = false;
  paused = false;
  /** A send has returned false, and `drain` has not followed. */
  owesDrain = false;
  error: Error | undefined;
  readonly outflow: Outflow;
  private owesFin = false;

  constructor(
    readonly link: Link,
    readonly slot: number,
    readonly generation: number,
    private readonly framer: Framer,
    private readonly events: SenderEvents,
  ) {
    this.outflow = new Outflow(link, Kind.Send, slot, generation);
    this.outflow.onRoom = () => this.onRoom();
  }

  write(data: Chunk, framed: boolean): boolean {
    if (!isChunk(data)) throw invalidReply(`A TCP message is a string or bytes, not ${describe(data)}`);
    if (this.ended) return false;
    if (this.outflow.closed) {
      this.events.onRefused();
      return false;
    }
    if (framed) this.outflow.write(this.framer.prefix(data), this.framer.body(data), false);
    else this.outflow.write('', data, false);
    if (this.outflow.full) this.owesDrain = true;
    return !this.outflow.full;
  }

  end(error?: Error): void {
    if (this.ended) return;
    this.ended = true;
    this.error ??= error;
    if (this.outflow.flushed) this.close(Flag.Last);
    this.events.onChange(false);
  }

  /** Sends a FIN behind what has been written, and goes on reading. */
  endOutput(): void {
    this.owesFin = !this.outflow.flushed;
    if (!this.owesFin && !this.ended) this.link.out.signal(this, Kind.Send | Flag.Partial);
  }

  destroy(error?: Error): void {
    this.ended = this.destroyed = true;
    this.error ??= error;
    this.close(Flag.Fail);
    this.events.onChange(false);
  }

  setPaused(paused: boolean): void {
    if (this.paused === paused || this.ended) return;
    this.paused = paused;
    this.link.out.pause(this, paused);
    if (!paused) this.events.onChange(false);
  }

  private close(flag: number): void {
    this.outflow.close();
    this.link.out.signal(this, Kind.Send | flag);
  }

  private onRoom(): void {
    if (this.ended) this.close(Flag.Last);
    else if (this.owesFin) this.endOutput();
    const drained = this.owesDrain && !this.ended && !this.outflow.closed;
    if (drained) this.owesDrain = false;
    this.events.onChange(drained);
  }
}
