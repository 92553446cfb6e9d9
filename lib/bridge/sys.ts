import type { SocketOptions } from '../types/options.js';
import { nativePart } from './addon.js';
import type { Endpoint } from './host.js';

interface NativePoller {
  set(fd: number, events: number, token?: number): number;
  delete(fd: number): number;
  poll(out: Uint32Array, timeoutMs: number): number;
  watch(listener: () => void, keepAlive: boolean): void;
  unwatch(): void;
  close(): void;
}

export interface NativeBufferRing {
  readonly slab: ArrayBuffer;
  acquire(): number;
  /** The buffer must be held: the engine's ring does not check. */
  release(index: number): void;
}

type IpAddress = { host: string; port: number };

/** native/binding/sys_parts.cc and sys_sockets.cc. lib/io/sys documents each call. */
interface Sys {
  readonly events: Record<'READABLE' | 'WRITABLE' | 'EOF' | 'HANGUP' | 'ERROR' | 'EDGE', number>;
  createPoller(): NativePoller;
  createBufferRing(count: number, sizeBytes: number): NativeBufferRing;
  now(): number;
  listen(endpoint: Endpoint, options: SocketOptions, backlog: number, balanced: boolean): number;
  connect(endpoint: Endpoint, options: SocketOptions): number;
  accept(fd: number): number;
  read(fd: number, buffer: Uint8Array, offset?: number, length?: number): number;
  write(fd: number, buffer: Uint8Array, offset?: number, length?: number): number;
  writev(fd: number, buffers: readonly Uint8Array[]): number;
  sendfile(fd: number, file: number, offset: number, length: number): number;
  shutdown(fd: number): number;
  close(fd: number): number;
  socketError(fd: number): number;
  setOptions(fd: number, options: SocketOptions): void;
  localAddress(fd: number): IpAddress | undefined;
  remoteAddress(fd: number): IpAddress | undefined;
}

export const sys = nativePart<Sys>('sys');
