// The package.json and tsconfig.json files of a release, as they were when it started.
import fs from 'node:fs';
import { syncBuiltinESMExports } from 'node:module';
import { basename, dirname, join } from 'node:path';
import { type PathConditions, type PathConditionsMap, resolveExports, resolveImports } from 'resolve-pkg-maps';
import type { OldModules } from '../runtime/messages.js';

interface Package {
  name?: string;
  type?: string;
  main?: string;
  exports?: PathConditions;
  imports?: PathConditionsMap;
}

const PACKAGE_AND_PATH = /^((?:@[^/]*\/)?[^/]*)\/?(.*)$/s;

function parse(read: () => string): Package | undefined {
  try {
    return JSON.parse(read().trim()) as Package;
  } catch {
    return undefined;
  }
}

function* foldersAbove(path: string): Generator<string> {
  while (path !== dirname(path)) yield (path = dirname(path));
}

function targetsIn({ exports, main = '.' }: Package, subpath: string, conditions: string[]): string[] {
  if (exports) return resolveExports(exports, subpath, conditions);
  return subpath ? [subpath] : [main, `${main}.js`, join(main, 'index.js'), 'index.js'];
}

export class OldConfigs {
  /** By folder. `now` is undefined if the file has gone, or no longer parses. */
  private readonly packages = new Map<string, { old: Package; now: Package | undefined }>();
  /** What is read in place of a file, by path. */
  private readonly texts = new Map<unknown, string>();

  constructor(configs: OldModules['configs']) {
    for (const [path, { source, changed }] of configs) {
      if (basename(path) === 'package.json') {
        const old = parse(() => source) ?? {};
        const now = changed ? parse(() => fs.readFileSync(path, 'utf8')) : old;
        this.packages.set(dirname(path), { old, now });
        // The app may read it too, and write it back.
        if (now) continue;
      }
      if (changed) this.texts.set(path, source);
    }
  }

  /** The compiler of TypeScript reads these files for itself. */
  serveToCompilers(): void {
    const { texts } = this;
    if (texts.size === 0) return;
    const { readFileSync, existsSync } = fs;
    const { readFile } = fs.promises;
    const old = (path: unknown, options: unknown): string | Buffer | undefined => {
      const text = texts.get(path);
      return text === undefined || options ? text : Buffer.from(text);
    };
    fs.existsSync = (path): boolean => texts.has(path) || existsSync(path);
    fs.readFileSync = ((path, options) => old(path, options) ?? readFileSync(path, options)) as typeof readFileSync;
    fs.promises.readFile = (async (path, options) => old(path, options) ?? readFile(path, options)) as typeof readFile;
    syncBuiltinESMExports();
  }

  isBrokenAbove(path: string): boolean {
    const scope = this.scopeOf(path);
    return scope !== undefined && !this.packages.get(scope)?.now;
  }

  /** Whether the disk may no longer say which kind of module a .js file is. */
  hasNewFormat(path: string): boolean {
    const found = this.packages.get(this.scopeOf(path) ?? '');
    return found !== undefined && (!found.now || found.now.type !== found.old.type);
  }

  /** The files that an import of a package, or of a name with `#`, may have meant. */
  candidatesFor(specifier: string, importer: string, conditions: string[]): string[] {
    const [, name, subpath] = PACKAGE_AND_PATH.exec(specifier) as string[];
    const isOwn = name.startsWith('#');
    const folder = isOwn ? this.scopeOf(importer) : this.folderOf(name, importer);
    const old = this.packages.get(folder ?? '')?.old;
    if (!folder || !old) return [];
    try {
      const targets = isOwn
        ? resolveImports(old.imports ?? {}, specifier, conditions)
        : targetsIn(old, subpath, conditions);
      return targets.map((target) => join(folder, target));
    } catch {
      // The release did not export it, so the disk decides.
      return [];
    }
  }

  private scopeOf(path: string): string | undefined {
    for (const folder of foldersAbove(path)) {
      if (basename(folder) === 'node_modules') break;
      if (this.packages.has(folder)) return folder;
    }
    return undefined;
  }

  private folderOf(name: string, importer: string): string | undefined {
    const scope = this.scopeOf(importer);
    const own = this.packages.get(scope ?? '')?.old;
    if (own?.name === name && own.exports) return scope;
    return [...foldersAbove(importer)]
      .map((folder) => join(folder, 'node_modules', name))
      .find((folder) => this.packages.has(folder) || fs.existsSync(folder));
  }
}
