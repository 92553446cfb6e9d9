// The log that carries what is published, as native/binding/bus.cc exports it. A position counts its messages.
import { nativePart } from './addon.js';
import type { Chunk } from './outbound.js';

export type BusDescriptors = Record<'busMemory' | 'busBell' | 'busRope', number>;

export interface BusPort {
  /** Returns the position after the message. */
  publish(topic: string, data: Chunk): number;
  end(): number;
  /** Returns the message's topic, or undefined if it has been written over. */
  read(position: number): string | undefined;
  /** A fresh copy of the message that was read last. */
  data(): string | Buffer;
  listen(on: boolean): void;
  /** Asks for `onRing` at the next message, and must follow every ring. False if there is one already. */
  sleep(position: number): boolean;
  close(): void;
}

interface Bus {
  readonly maxMessageBytes: number;
  create(): BusDescriptors;
  open(descriptors: BusDescriptors, onRing: () => void): BusPort;
}

export const bus = nativePart<Bus>('bus');
