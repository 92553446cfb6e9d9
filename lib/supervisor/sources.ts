import { readFileSync } from 'node:fs';
import type { ModuleList, OldModules } from '../runtime/messages.js';
import { stampOf } from '../watch/list.js';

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

/** The code of one release, kept so that a worker which starts later runs it too, whatever is on disk by then. */
export class Sources {
  private readonly files = new Map<string, Kept>();
  private readonly required = new Map<string, string>();
  private readonly listed = new Set<string | undefined>();

  /** One worker of each stage is asked, since `init` may load what only that stage needs. */
  wantsListOf(stage: string | undefined): boolean {
    return !this.listed.has(stage) && Boolean(this.listed.add(stage));
  }

  keep({ exports, required }: ModuleList): void {
    for (const [request, path] of required) this.required.set(request, path);
    for (const [path, names] of exports) {
      try {
        if (!this.files.has(path))
          this.files.set(path, { stamp: stampOf(path), bytes: readFileSync(path), exports: names });
      } catch {
        // A loader has made the module up, and will again.
      }
    }
  }

  /** Undefined if the disk still has it all. */
  changed(): OldModules | undefined {
    const files: OldModules['files'] = new Map();
    for (const [path, { stamp, bytes, exports }] of this.files) {
      if (stampOf(path) === stamp) continue;
      // Programs save their data in JSON files that they require. An old copy would be written back over it.
      if (path.endsWith('.json') && isJson(path)) continue;
      files.set(path, { source: bytes.toString(), exports });
    }
    return files.size === 0 ? undefined : { files, required: this.required };
  }
}
