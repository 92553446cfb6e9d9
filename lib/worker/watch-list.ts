// The list of files that an app has loaded. It is a file itself, so any thread of any process can add to it, also just
// before it fails.
import { appendFileSync, statSync } from 'node:fs';
import { dirname, join, resolve, sep } from 'node:path';

/** A line, as JSON. */
export type Entry = [path: string, stamp: string];

export const ABSENT = '';

const OWN_FILES = dirname(__dirname) + sep;
const EXTENSIONS = ['.js', '.mjs', '.cjs', '.ts', '.mts', '.cts', '.jsx', '.tsx', '.json'];

/** The files that would mend an import of `path`. */
export function candidatesFor(path: string): string[] {
  const stem = path.replace(/\.[cm]?jsx?$/, '');
  return [path, ...EXTENSIONS.flatMap((extension) => [stem + extension, join(path, `index${extension}`)])];
}

/** Differs between any two versions of a file. */
export function stampOf(path: string): string {
  try {
    const stats = statSync(path, { bigint: true, throwIfNoEntry: false });
    return stats?.isFile() ? `${stats.ino} ${stats.size} ${stats.mtimeNs}` : ABSENT;
  } catch {
    return ABSENT;
  }
}

/** A linked package counts, since Node names files by their real paths. */
const isApps = (path: string): boolean => !path.includes(`${sep}node_modules${sep}`) && !path.startsWith(OWN_FILES);

function add(list: string, entries: Entry[]): void {
  try {
    appendFileSync(list, entries.map((entry) => `${JSON.stringify(entry)}\n`).join(''));
  } catch {
    // Nobody watches any more, which is no reason for an import to fail.
  }
}

/** Before the file is read, so that a change in between is seen. */
export function noteLoading(list: string, path: string): void {
  if (isApps(path)) add(list, [[path, stampOf(path)]]);
}

export function noteMissing(list: string, specifier: string, importer: string): void {
  if (!/^\.{0,2}\//.test(specifier) || !isApps(importer)) return;
  const absent = candidatesFor(resolve(dirname(importer), specifier)).filter((path) => stampOf(path) === ABSENT);
  add(
    list,
    absent.map((path) => [path, ABSENT]),
  );
}
