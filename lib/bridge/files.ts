import { getSystemErrorName } from 'node:util';
import { codedError } from '../errors.js';
import type { Port } from './engine.js';
import { Flag, Kind } from './layout.js';
import type { Outbound } from './outbound.js';

/** The open files of a worker's channel. See native/queue/open_files.h. */
export class ChannelFiles {
  private readonly size = new Uint32Array(1);
  private readonly sizeBytes = new Uint8Array(this.size.buffer);

  constructor(
    private readonly port: Port,
    private readonly out: Outbound,
  ) {}

  /** Follows no symbolic link under `root`. The descriptor is good until `forget`, and must not be closed. */
  async open(root: string, relative: string): Promise<number> {
    const result = await this.port.openFile(root, relative);
    if (result >= 0) return result;
    const code = getSystemErrorName(result);
    throw codedError(code, `${code}: cannot open ${JSON.stringify(`${root}/${relative}`)}`);
  }

  /** Adds part of a file to a reply. With a `token`, it asks for a Drain. */
  send(job: { slot: number; generation: number }, fd: number, offset: number, sizeBytes: number, token?: number): void {
    this.size[0] = sizeBytes;
    const type = Kind.File | (token === undefined ? 0 : Flag.WantDrain);
    const [low, high] = [offset % 2 ** 32, Math.floor(offset / 2 ** 32)];
    this.out.send(type, job.slot, job.generation, token, fd, low, high, '', this.sizeBytes);
  }

  forget(fd: number): void {
    this.out.send(Kind.Forget, 0, 0, 0, fd);
  }
}
