import { type BigIntStats, fstat, read } from 'node:fs';
import { extname } from 'node:path';
import { promisify } from 'node:util';
import { contentType } from 'mime-types';
import type { ChannelFiles } from '../../bridge/files.js';
import { codedError } from '../../errors.js';

/** Up to this size, one write of head and body from memory costs less than a write and a sendfile. */
const MAX_HELD_BYTES = 16 * 1024;
/** A file is read ahead, and handed to the loop, in windows of this size. */
export const WINDOW_BYTES = 1024 * 1024;
/** How long the kernel is trusted to keep what has been read. */
const WARM_MS = 2000;
/** File times move in ticks, of up to two seconds, so a second write within one leaves no trace. */
const TICK_MS = 2000;

const statOf = promisify(fstat);
const readAt = promisify(read);
/** Reading ahead only wants the kernel to have the bytes, so all such reads share a buffer. */
const sink = Buffer.allocUnsafeSlow(WINDOW_BYTES);

function versionOf({ dev, ino, size, mtimeNs, ctimeNs }: BigIntStats): string {
  return `${dev} ${ino} ${size} ${mtimeNs} ${ctimeNs}`;
}

/** One version of a file. A small one is held in memory, and any other is held open. */
export class OpenFile {
  readonly size: number;
  readonly type: string;
  readonly etag: string;
  readonly lastModified: string;
  readonly modifiedNs: bigint;
  /** Undefined for a file in memory that is too young to be sure of. */
  readonly version: string | undefined;
  /** The cache, and each reply that has more to hand to the loop. */
  private users = 1;
  private readonly windows = new Map<number, Promise<void> | 'warm'>();
  private windowsSince = 0;

  /** `name` gives the type. Undefined if it turns out not to be a regular file. */
  static async open(files: ChannelFiles, root: string, relative: string, name: string): Promise<OpenFile | undefined> {
    const fd = await files.open(root, relative);
    let file: OpenFile | undefined;
    try {
      const stats = await statOf(fd, { bigint: true });
      if (!stats.isFile()) return undefined;
      let bytes: Buffer | undefined;
      if (stats.size <= MAX_HELD_BYTES) {
        const { buffer, bytesRead } = await readAt(fd, Buffer.alloc(Number(stats.size)), 0, Number(stats.size), 0);
        bytes = buffer.subarray(0, bytesRead);
      } else {
        await files.share(fd);
      }
      return (file = new OpenFile(files, fd, bytes, stats, name));
    } finally {
      if (!file || file.bytes) files.forget(fd);
    }
  }

  private constructor(
    readonly files: ChannelFiles,
    /** Of no use beside `bytes`. */
    readonly fd: number,
    readonly bytes: Buffer | undefined,
    stats: BigIntStats,
    name: string,
  ) {
    const now = Date.now();
    this.size = bytes?.length ?? Number(stats.size);
    this.type = contentType(extname(name)) || 'application/octet-stream';
    // Nothing of the inode, so that copies on several machines agree.
    this.etag = `"${this.size.toString(36)}-${stats.mtimeNs.toString(36)}"`;
    this.lastModified = new Date(Math.min(Number(stats.mtimeMs), now)).toUTCString();
    this.modifiedNs = stats.mtimeNs;
    const mayChangeUnseen = bytes && Math.abs(now - Number(stats.ctimeMs)) < TICK_MS;
    this.version = mayChangeUnseen ? undefined : versionOf(stats);
  }

  isCurrent(stats: BigIntStats): boolean {
    return this.version === versionOf(stats);
  }

  retain(): void {
    this.users++;
  }

  release(): void {
    if (--this.users === 0 && !this.bytes) this.files.forget(this.fd);
  }

  /** The caller must have retained the file. */
  async readAll(): Promise<Buffer> {
    if (this.bytes) return this.bytes;
    const bytes = Buffer.allocUnsafeSlow(this.size);
    await this.readInto(bytes, 0, this.size);
    return bytes;
  }

  /** Brings the window around `offset` into the kernel's cache, on libuv's pool. Undefined if it is there. */
  warm(offset: number): Promise<void> | undefined {
    const now = performance.now();
    if (now - this.windowsSince > WARM_MS) {
      this.windows.clear();
      this.windowsSince = now;
    }
    const start = offset - (offset % WINDOW_BYTES);
    let state = this.windows.get(start);
    if (!state) {
      this.windows.set(start, (state = this.readWindow(start)));
      // Nobody may be waiting yet. Whoever comes for the window later tries again.
      state.catch(() => this.windows.delete(start));
    }
    return state === 'warm' ? undefined : state;
  }

  /** For a reply that no loop of this machine sends. */
  async *read(start: number, length: number): AsyncGenerator<Buffer> {
    this.retain();
    try {
      for (let at = 0; at < length; at += WINDOW_BYTES) {
        const piece = Buffer.allocUnsafe(Math.min(WINDOW_BYTES, length - at));
        await this.readInto(piece, start + at, piece.length);
        yield piece;
      }
    } finally {
      this.release();
    }
  }

  private async readInto(bytes: Buffer, start: number, length: number): Promise<void> {
    for (let at = 0; at < length;) {
      const { bytesRead } = await readAt(this.fd, bytes, at, length - at, start + at);
      if (bytesRead === 0) throw codedError('ERR_FILE_TRUNCATED', 'The file has been truncated while it was sent');
      at += bytesRead;
    }
  }

  private async readWindow(start: number): Promise<void> {
    const length = Math.min(WINDOW_BYTES, this.size - start);
    this.retain();
    try {
      await this.readInto(sink, start, length);
      this.windows.set(start, 'warm');
    } finally {
      this.release();
    }
  }
}
