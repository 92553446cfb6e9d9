import { HEADER_BYTES, isJob, type Message, notice, type Received, Says } from './message.js';

/** Small enough that other messages get through between two parts. */
const PART_BYTES = 512 * 1024;
/** Room for the NATS headers, which count as payload. */
const SPARE_BYTES = 128;
/** A transfer that has not moved for this many heartbeats is dropped. */
const IDLE_BEATS = 4;

interface Transfer {
  bytes: Buffer;
  /** How much has arrived. */
  at: number;
  idleBeats: number;
}

/**
 * Messages that are too large for the broker. The receiver asks for each part, so the broker never holds more than
 * one part of a message, and never cuts the receiver off as a slow consumer.
 */
export class Transfers {
  private readonly outgoing = new Map<string, Transfer>();
  private readonly incoming = new Map<string, Transfer>();

  constructor(private readonly broker: { readonly payloadBytes: number }) {}

  get idle(): boolean {
    return this.outgoing.size + this.incoming.size === 0;
  }

  /** What the offers that are on their way in will take. */
  get incomingBytes(): number {
    return [...this.incoming.values()].reduce((sum, { bytes }) => sum + bytes.length, 0);
  }

  /** The most that is sent in one message. */
  get wholeBytes(): number {
    return Math.max(2 * HEADER_BYTES, Math.min(PART_BYTES, this.broker.payloadBytes - SPARE_BYTES));
  }

  /** Returns the first part. */
  begin(to: string, { kind, id }: Message, bytes: Buffer): Message {
    this.outgoing.set(keyOf(to, kind, id), { bytes, at: 0, idleBeats: 0 });
    return this.partOf(kind, id, bytes, 0);
  }

  /** Returns the part that is asked for, if the message is still there. */
  onPull({ from, type: kind, id, number: at }: Received): Message | undefined {
    const key = keyOf(from, kind, id);
    const transfer = this.outgoing.get(key);
    if (!transfer) return undefined;
    transfer.idleBeats = 0;
    const part = this.partOf(kind, id, transfer.bytes, at);
    if (at + part.data.length >= transfer.bytes.length) this.outgoing.delete(key);
    return part;
  }

  /** Returns the whole message, or the Pull for its next part, or nothing for a part that fits nowhere. */
  onPart({ from, type: kind, id, number: sizeBytes, note, data }: Received): Buffer | Message | undefined {
    const key = keyOf(from, kind, id);
    if (note === '0') this.incoming.set(key, { bytes: Buffer.allocUnsafeSlow(sizeBytes), at: 0, idleBeats: 0 });
    const transfer = this.incoming.get(key);
    if (!transfer || note !== String(transfer.at) || data.length === 0) return undefined;
    transfer.at += data.copy(transfer.bytes, transfer.at);
    transfer.idleBeats = 0;
    if (transfer.at < transfer.bytes.length) return notice(Says.Pull, id, transfer.at, '', kind);
    this.incoming.delete(key);
    return transfer.bytes;
  }

  /** The job with this id has been answered, perhaps before all of it was asked for. */
  forgetJob(to: string, kind: number, id: number): void {
    if (this.outgoing.size > 0 && isJob(kind)) this.outgoing.delete(keyOf(to, kind, id));
  }

  onBeat(): void {
    for (const transfers of [this.outgoing, this.incoming]) {
      for (const [key, transfer] of transfers) if (++transfer.idleBeats > IDLE_BEATS) transfers.delete(key);
    }
  }

  private partOf(kind: number, id: number, bytes: Buffer, at: number): Message {
    const note = String(at);
    const data = bytes.subarray(at, at + this.wholeBytes - HEADER_BYTES - note.length);
    return { ...notice(Says.Part, id, bytes.length, data, kind), note };
  }
}

function keyOf(peer: string, kind: number, id: number): string {
  return `${peer} ${kind} ${id}`;
}
