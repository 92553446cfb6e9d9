import { existsSync, readdirSync } from 'node:fs';
import { join } from 'node:path';

/**
 * The source files under a folder, without what is installed or built there.
 * @param {string} dir
 * @param {RegExp} pattern for a file's name
 * @returns {string[]}
 */
export function filesUnder(dir, pattern) {
  if (!existsSync(dir)) return [];
  return readdirSync(dir, { withFileTypes: true })
    .flatMap((entry) => {
      const path = join(dir, entry.name);
      if (entry.isDirectory()) return ['node_modules', 'build'].includes(entry.name) ? [] : filesUnder(path, pattern);
      return pattern.test(entry.name) ? [path] : [];
    })
    .sort();
}
