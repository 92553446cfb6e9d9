import { constants } from 'node:os';
import { setTimeout as sleep } from 'node:timers/promises';
import { getSystemErrorName } from 'node:util';
import { codedError } from '../errors.js';
import type { LocalPort, RemotePort } from './engine.js';
import { Flag, Kind } from './layout.js';
import type { Address, Sender } from './sender.js';

/** The way to the loop, and back. */
interface Link {
  out: Sender;
  awaitDrain(waiter: { onDrain(failed: boolean): void }): number;
}

/** The open files of a worker's channel. See native/memory/queue/open_files.h. */
export class ChannelFiles {
  private readonly size = new Uint32Array(1);
  private readonly sizeBytes = new Uint8Array(this.size.buffer);

  constructor(
    private readonly port: LocalPort | RemotePort,
    private readonly link: Link,
  ) {}

  /** Follows no symbolic link under `root`. The descriptor is good until `forget`, and must not be closed. */
  async open(root: string, relative: string): Promise<number> {
    const result = await this.port.openFile(root, relative);
    if (result >= 0) return result;
    const code = getSystemErrorName(result);
    throw codedError(code, `${code}: cannot open ${JSON.stringify(`${root}/${relative}`)}`);
  }

  /** Adds part of a file to a reply. With a `token`, it asks for a Drain. */
  send(job: Address, fd: number, offset: number, sizeBytes: number, token?: number): void {
    this.size[0] = sizeBytes;
    const type = Kind.File | (token === undefined ? 0 : Flag.WantDrain);
    this.link.out.file(type, fd, token, job, offset, this.sizeBytes);
  }

  /** Must have resolved before the file is sent. A loop elsewhere needs a descriptor of its own. */
  async share(fd: number): Promise<void> {
    const { port, link } = this;
    if (!('passFile' in port)) return;
    let result;
    // The socket is full of files that the loop has yet to take.
    while ((result = port.passFile(fd)) === -constants.errno.EAGAIN) await sleep(1);
    const keep = (onDrain: (failed: boolean) => void): void =>
      link.out.file(Kind.Keep, fd, link.awaitDrain({ onDrain }));
    if (result === 0 && !(await new Promise(keep))) return;
    const code = result === 0 ? 'EMFILE' : getSystemErrorName(result);
    throw codedError(code, `${code}: cannot pass a file to the loop`);
  }

  forget(fd: number): void {
    this.link.out.file(Kind.Forget, fd);
    if ('closeFile' in this.port) this.port.closeFile(fd);
  }
}
