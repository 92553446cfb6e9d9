import { readFileSync, realpathSync } from 'node:fs';
import { dirname, join, sep } from 'node:path';
import { fileURLToPath, pathToFileURL } from 'node:url';
import { deserialize, serialize } from 'node:v8';
import { host } from '../bridge/host.js';
import type { ModuleList, OldModules } from '../runtime/messages.js';
import { stampOf } from '../worker/watch-list.js';

interface Kept {
  stamp: string;
  /** Outside the heap. */
  bytes: Buffer;
  exports: string[] | undefined;
}

function isJson(path: string): boolean {
  try {
    JSON.parse(new TextDecoder().decode(readFileSync(path)));
    return true;
  } catch {
    return false;
  }
}

function realUrl(url: string): string | undefined {
  try {
    return pathToFileURL(realpathSync(fileURLToPath(url))).href;
  } catch {
    return undefined;
  }
}

function keepIn(kept: Map<string, Kept>, path: string, exports?: string[]): void {
  try {
    if (!kept.has(path)) kept.set(path, { stamp: stampOf(path), bytes: readFileSync(path), exports });
  } catch {
    // A folder need not have a config, and a loader that has made a module up will do so again.
  }
}

/** The code of one release, kept so that a worker which starts later runs it too, whatever is on disk by then. */
export class Sources {
  /** Set in a process that itself runs old code, which it cannot read from the disk. */
  static inherited: OldModules | undefined;
  private readonly files = new Map<string, Kept>();
  private readonly required = new Map<string, string>();
  private readonly listed = new Set<string | undefined>();
  private readonly configs = new Map<string, Kept>();
  private readonly firstTarget: string | undefined;

  constructor(private readonly url = '') {
    this.firstTarget = realUrl(url);
  }

  /** From the descriptor that `save()` has returned, in any process. */
  static load(fd: number): Sources {
    return Object.assign(new Sources(), deserialize(Buffer.from(host.mapSharedMemory(fd))) as object);
  }

  save(): number {
    const bytes = serialize(this);
    const fd = host.createSharedMemory(bytes.length);
    Buffer.from(host.mapSharedMemory(fd)).set(bytes);
    return fd;
  }

  /** The URL of the app's module. A link on the way to it may have been switched to another release. */
  get app(): string {
    return realUrl(this.url) === this.firstTarget ? this.url : (this.firstTarget ?? this.url);
  }

  /** One worker of each stage is asked, since `init` may load what only that stage needs. */
  wantsListOf(stage: string | undefined): boolean {
    return !this.listed.has(stage) && Boolean(this.listed.add(stage));
  }

  keep({ exports, required }: ModuleList): void {
    for (const [request, path] of required) this.required.set(request, path);
    const folders = new Set<string>();
    for (const [path, names] of exports) {
      keepIn(this.files, path, names);
      for (let folder = dirname(path); !folders.has(folder); folder = dirname(folder)) folders.add(folder);
    }
    for (const folder of folders) {
      keepIn(this.configs, join(folder, 'package.json'));
      if (!folder.includes(`${sep}node_modules`)) keepIn(this.configs, join(folder, 'tsconfig.json'));
    }
  }

  /** Undefined if the disk still has it all. */
  changed(): OldModules | undefined {
    const configs: OldModules['configs'] = new Map();
    // A config decides how the modules below it load.
    const affected: string[] = [];
    for (const [path, { stamp, bytes }] of this.configs) {
      const changed = stampOf(path) !== stamp;
      configs.set(path, { source: bytes.toString(), changed });
      if (changed) affected.push(join(dirname(path), sep));
    }
    const files: OldModules['files'] = new Map();
    for (const [path, { stamp, bytes, exports }] of this.files) {
      if (stampOf(path) === stamp && !affected.some((folder) => path.startsWith(folder))) continue;
      // Programs save their data in JSON files that they require. An old copy would be written back over it.
      if (path.endsWith('.json') && isJson(path)) continue;
      files.set(path, { source: bytes.toString(), exports });
    }
    const { inherited } = Sources;
    for (const [path, file] of inherited?.files ?? []) files.set(path, file);
    for (const [path, config] of inherited?.configs ?? []) if (config.changed) configs.set(path, config);
    return files.size === 0 ? undefined : { files, configs, required: this.required };
  }
}
