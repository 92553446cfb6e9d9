// Writes one translation unit for each folder of native/, and prints their paths for binding.gyp.
// Parsing the standard headers is most of a file's compile time, and small methods inline across files.
// So private names must differ within a unit.
import { existsSync, mkdirSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { basename, dirname } from 'node:path';

/** A request passes through all of these, so they share the unit of native/loop. */
const PARTS_OF_LOOP = ['core', 'net', 'dispatch', 'messaging', 'http', 'http1', 'http2'];

/** @type {Map<string, string>} */
const units = new Map();
for (const source of readdirSync('native', { recursive: true })
  .filter((name) => name.endsWith('.cc'))
  .sort()) {
  const folder = basename(dirname(source));
  const unit = `build/units/${PARTS_OF_LOOP.includes(folder) ? 'loop' : folder}.cc`;
  units.set(unit, `${units.get(unit) ?? ''}#include "${source}"\n`);
}

mkdirSync('build/units', { recursive: true });
for (const [unit, text] of units) {
  if (!existsSync(unit) || readFileSync(unit, 'utf8') !== text) writeFileSync(unit, text);
  console.log(unit);
}
