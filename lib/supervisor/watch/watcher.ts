import { closeSync, existsSync, type FSWatcher, mkdtempSync, openSync, readFileSync, rmSync, watch } from 'node:fs';
import { tmpdir } from 'node:os';
import { basename, dirname, join, relative } from 'node:path';
import { report } from '../../report.js';
import { ABSENT, type Entry, stampOf } from '../../worker/watch-list.js';

/** A save is several calls, and often of several files. */
const QUIET_MS = 15;
/** Some editors move a file away, or empty it, before they write it. */
const REWRITE_MS = 200;

/**
 * Follows the files on a list (see list.ts). It watches their folders, since an editor that saves by renaming replaces
 * the file, and takes an event only as a reason to compare stamps.
 */
export class Watcher {
  readonly list = join(mkdtempSync(join(tmpdir(), 'pentaloop-watch-')), 'list');
  private readonly listFd = openSync(this.list, 'wx+');
  private readonly listWatch = watch(this.list, () => this.lookSoon());
  private unread = Buffer.alloc(0);
  /** What the app knows of each file. */
  private readonly stamps = new Map<string, string>();
  private listedSinceChange = new Set<string>();
  private folders: FSWatcher[] = [];
  private changes = 0;
  private timer: NodeJS.Timeout | undefined;
  private complained = false;
  private closed = false;
  private readonly onExit = (): void => this.close();

  /** `onChange` gets a changed file's path from the working directory. It tells whether the app has loaded again. */
  constructor(
    private readonly entry: string,
    private readonly onChange: (file: string) => Promise<boolean>,
  ) {
    this.stamps.set(entry, stampOf(entry));
    this.watchFolders();
    process.on('exit', this.onExit);
  }

  close(): void {
    if (this.closed) return;
    this.closed = true;
    process.off('exit', this.onExit);
    clearTimeout(this.timer);
    for (const each of [this.listWatch, ...this.folders]) each.close();
    closeSync(this.listFd);
    rmSync(dirname(this.list), { recursive: true, force: true });
  }

  private lookSoon(): void {
    clearTimeout(this.timer);
    this.timer = setTimeout(() => this.look(true), QUIET_MS);
  }

  private look(patient: boolean): void {
    this.readList();
    this.watchFolders();
    const changed = [...this.stamps].flatMap(([path, known]) => {
      const stamp = stampOf(path);
      return stamp === known ? [] : [{ path, stamp }];
    });
    if (changed.length === 0) return;
    if (patient && changed.some(({ stamp }) => stamp === ABSENT || stamp.includes(' 0 '))) {
      this.timer = setTimeout(() => this.look(false), REWRITE_MS);
      return;
    }
    for (const { path, stamp } of changed) this.stamps.set(path, stamp);
    this.listedSinceChange = new Set([this.entry]);
    const change = ++this.changes;
    void this.onChange(relative('.', changed[0].path)).then((loaded) => {
      if (loaded && change === this.changes && !this.closed) this.forgetUnused();
    });
  }

  private forgetUnused(): void {
    this.readList();
    for (const path of this.stamps.keys()) if (!this.listedSinceChange.has(path)) this.stamps.delete(path);
    this.lookSoon();
  }

  private readList(): void {
    const bytes = Buffer.concat([this.unread, readFileSync(this.listFd)]);
    const end = bytes.lastIndexOf('\n') + 1;
    this.unread = bytes.subarray(end);
    for (const line of new Set(bytes.toString('utf8', 0, end).split('\n').slice(0, -1))) {
      const [path, stamp] = JSON.parse(line) as Entry;
      // Of two workers that have read different versions, the one with the older counts.
      if (!this.stamps.has(path) || stamp !== stampOf(path)) this.stamps.set(path, stamp);
      this.listedSinceChange.add(path);
    }
  }

  /** Anew each time, since a folder may have been replaced. For one that is missing, its parent stands in. */
  private watchFolders(): void {
    const wanted = new Map<string, Set<string>>();
    for (let path of this.stamps.keys()) {
      while (!wanted.has(dirname(path)) && !existsSync(dirname(path))) path = dirname(path);
      // A folder's own name comes when it is moved or removed.
      const names = wanted.get(dirname(path)) ?? new Set([basename(dirname(path))]);
      wanted.set(dirname(path), names.add(basename(path)));
    }
    // First, or the system would go on watching the folder that has been replaced. Stamps are compared after the gap.
    for (const each of this.folders) each.close();
    this.folders = [...wanted].flatMap(([folder, names]) => {
      try {
        const onEvent = (_: string, name: string | null): unknown =>
          (name === null || names.has(name)) && this.lookSoon();
        return watch(folder, onEvent).on('error', () => this.lookSoon());
      } catch (error) {
        this.onFailure(error as NodeJS.ErrnoException);
        return [];
      }
    });
  }

  private onFailure({ code, message }: NodeJS.ErrnoException): void {
    if (code === 'ENOENT') return this.lookSoon();
    if (!this.complained) report('some files are not watched: %s', message);
    this.complained = true;
  }
}
