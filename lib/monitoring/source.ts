// Reads the paths that a program's own source spells out. Without a router, a route's name is made of these alone.
import { readFileSync } from 'node:fs';
import { createRequire, isBuiltin } from 'node:module';
import { dirname, extname, relative } from 'node:path';
import { routeRegistry } from '../bridge/route-registry.js';
import { isOfProgram, setEntry } from './frames.js';

const SCRIPT = /\.[cm]?[jt]sx?$/;

// A parser would cost more time than the program takes to load, and what these get wrong is still the source's text.
const IMPORT = /\b(?:from|import) ?\(?['"]([^'"\n]+)['"]/g;
/** `'/users/:name'`, `'GET /report'`, or what follows a template's `${prefix}`. */
const PATH = /['"`}](?:[A-Z]+ )?(\/[^\s'"`]*)/g;
/** `\/report` or `\/(report|health)`. */
const IN_REGEXP = /\\\/(?:\((?:\?:)?)?([\w|-]+)/g;
/** The paths of NestJS have no slash in front. */
const IN_DECORATOR = /\b(?:Controller|Get|Post|Put|Patch|Delete|All|setGlobalPrefix)\)?\(['"]([\w:/.-]+)['"]/g;
/** A listener may split the path, and compare the parts. */
const COMPARED = /(?:[=!]=|\bcase|With\(|includes\() ?['"`]([\w.-]{1,32})['"`]/g;

/** A router's pattern that the option `offload` takes as it is. Nothing in it is special to a shell. */
const PLAIN_PATTERN = /^(\/(:\w+|[\w.~%-]*))*$/;

const captured = (text: string, pattern: RegExp): string[] => Array.from(text.matchAll(pattern), (match) => match[1]);

function resolveFrom(file: string, specifier: string): string[] {
  try {
    return isBuiltin(specifier) ? [] : [createRequire(file).resolve(specifier)];
  } catch {
    // It stood in a comment or named types, or it is a package that only `import` can load.
    return [];
  }
}

function textOf(file: string): string {
  try {
    return readFileSync(file, 'latin1');
  } catch {
    // A deploy may have removed it. Its routes then have `:id` for their segments.
    return '';
  }
}

/** The entry, what it imports, and what `require` has loaded, less other packages. */
export class Source {
  private readonly entries: string[];
  private readonly seen = new Set<string>();
  private readonly resolved = new Set<string>();

  /** `entry` is a path. `memory` is that of the server's counters. */
  constructor(
    private readonly memory: ArrayBuffer,
    entry: string | undefined,
  ) {
    this.entries = entry === undefined ? [] : resolveFrom(__filename, entry);
    setEntry(this.entries[0] ?? '');
  }

  /** Reads the files that are new since the last call. Only the program's thread knows them, and resolves as it does. */
  read(): void {
    const files = [...this.entries, ...Object.keys(require.cache)];
    for (const file of files) {
      if (this.seen.has(file)) continue;
      this.seen.add(file);
      if (!this.entries.includes(file) && !(SCRIPT.test(file) && isOfProgram({ file }))) continue;
      const text = textOf(file);
      this.addPaths(file, text);
      // What such a module needs is in that cache too, and resolving is the dearest part of this.
      if (file in require.cache && !this.entries.includes(file)) continue;
      files.push(...captured(text, IMPORT).flatMap((specifier) => this.resolveOnce(file, specifier)));
    }
  }

  /** Many files import the same package. */
  private resolveOnce(file: string, specifier: string): string[] {
    if (this.resolved.has(specifier)) return [];
    if (!specifier.startsWith('.')) this.resolved.add(specifier);
    return resolveFrom(file, specifier);
  }

  private addPaths(file: string, text: string): void {
    const paths = [...captured(text, PATH), ...captured(text, IN_DECORATOR).map((path) => path.replace(/^\/?/, '/'))];
    // Some routers take their paths from the names of files.
    const ownName = relative(dirname(this.entries[0] ?? file), file).slice(0, -extname(file).length);
    const segments = [...paths, ownName, ...captured(text, IN_REGEXP)].flatMap((path) => path.split(/[/|()?{}$]/));
    const words = new Set(segments.filter((word) => /^[\w.-]+$/.test(word)).map((word) => `/${word}`));
    for (const word of captured(text, COMPARED)) words.add(word);
    for (const pattern of paths.filter((path) => path.includes('/:') && PLAIN_PATTERN.test(path))) {
      const shape = pattern.replace(/:\w+/g, ':id');
      routeRegistry.addPattern(this.memory, shape, pattern);
      for (const pair of shape.match(/\/[^/:]+\/:id/g) ?? []) words.add(pair);
    }
    routeRegistry.addWords(this.memory, [...words]);
  }
}
