import { realpath, stat } from 'node:fs/promises';
import { basename, dirname, join, relative, resolve } from 'node:path';
import { LRUCache } from 'lru-cache';
import type { ChannelFiles } from '../../bridge/files.js';
import type { Directory } from '../file-target.js';
import { OpenFile } from './open-file.js';

/** What a worker's cache may weigh. A file in memory weighs its size and an entry's; 256 open files fill it. */
const BUDGET_BYTES = 32 * 1024 * 1024;
const ENTRY_BYTES = 1024;
const OPEN_FILE_BYTES = BUDGET_BYTES / 256;
/** Up to this many requests in a second, each has its file looked at. Beyond that, a look is good for a while. */
const QUIET_RATE = 100;
const TRUST_MS = 500;
/** An open file keeps its disk space after it has been deleted. */
const IDLE_MS = 10_000;

/** FreeBSD refuses a symbolic link with EMLINK. */
const MISSING = ['ENOENT', 'ENOTDIR', 'ELOOP', 'EMLINK', 'ENAMETOOLONG'];
const FORBIDDEN = ['EACCES', 'EPERM'];

export type Found = OpenFile | 'missing' | 'forbidden' | 'directory';

interface Entry {
  file: OpenFile;
  checkedAt: number;
  expiry: NodeJS.Timeout;
}

/** A worker's files by name. Whatever touches the disk runs on libuv's pool. */
export class FileCache {
  private readonly entries = new LRUCache<string, Entry>({
    maxSize: BUDGET_BYTES,
    sizeCalculation: ({ file }, key) => (file.bytes ? file.size + key.length + ENTRY_BYTES : OPEN_FILE_BYTES),
    dispose({ file, expiry }): void {
      clearTimeout(expiry);
      // Requests that have just been given the file get to retain it first.
      setImmediate(() => file.release());
    },
  });
  private readonly checks = new Map<string, Promise<Found>>();
  private secondAt = 0;
  private lookups = 0;
  private wasBusy = false;

  constructor(
    private readonly files: ChannelFiles,
    private readonly base: string,
  ) {}

  /** Finds `path` within `directory`, or without one, wherever it leads. Use or retain the file at once. */
  find(path: string, directory?: Directory): OpenFile | Promise<Found> {
    if (path.includes('\0')) return Promise.resolve('missing');
    const now = performance.now();
    const key = directory ? directory.prefix + path : path;
    const entry = this.isBusy(now) ? this.entries.get(key) : undefined;
    if (entry && now - entry.checkedAt < TRUST_MS) return entry.file;
    let check = this.checks.get(key);
    if (!check) this.checks.set(key, (check = this.refresh(key, path, directory)));
    return check;
  }

  private isBusy(now: number): boolean {
    if (now - this.secondAt > 1000) {
      this.wasBusy = (this.lookups * 1000) / (now - this.secondAt) > QUIET_RATE;
      this.secondAt = now;
      this.lookups = 0;
    }
    return ++this.lookups > QUIET_RATE || this.wasBusy;
  }

  private async refresh(key: string, path: string, directory: Directory | undefined): Promise<Found> {
    let found: Found = 'missing';
    try {
      return (found = await this.look(key, path, directory));
    } catch (error) {
      const { code = '' } = error as NodeJS.ErrnoException;
      if (MISSING.includes(code)) return 'missing';
      if (FORBIDDEN.includes(code)) return 'forbidden';
      throw error;
    } finally {
      this.checks.delete(key);
      if (typeof found === 'string') this.entries.delete(key);
    }
  }

  private async look(key: string, path: string, directory: Directory | undefined): Promise<Found> {
    const checkedAt = performance.now();
    // The root is resolved each time too, as a deployment may point a link at a new one.
    const within = directory && (await realpath(resolve(this.base, directory.root)));
    const real = await realpath(within ? join(within, path) : resolve(this.base, path));
    const inner = within ? relative(within, real) : basename(real);
    if (directory && !directory.allows(inner)) return 'missing';
    const stats = await stat(real, { bigint: true });
    if (!stats.isFile()) return stats.isDirectory() ? 'directory' : 'missing';

    const entry = this.entries.get(key);
    if (entry?.file.isCurrent(stats)) {
      entry.checkedAt = checkedAt;
      entry.expiry.refresh();
      return entry.file;
    }
    const file = await OpenFile.open(this.files, within ?? dirname(real), inner, path);
    if (!file) return 'missing';
    this.entries.set(key, { file, checkedAt, expiry: setTimeout(() => this.entries.delete(key), IDLE_MS).unref() });
    return file;
  }
}
