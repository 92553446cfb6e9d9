// Writes one translation unit for each folder of native/, and prints their paths for binding.gyp.
// Parsing the standard headers is most of a file's compile time, and small methods inline across files.
// So private names must differ within a unit.
import { existsSync, mkdirSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';

/** A request passes through all of these, so they share the unit of native/loop. */
const PARTS_OF_LOOP = ['core', 'net', 'dispatch', 'duplex', 'http', 'http1', 'http2'];

/** @type {Map<string, string>} */
const units = new Map();
for (const { name: folder } of readdirSync('native', { withFileTypes: true }).filter((entry) => entry.isDirectory())) {
  const unit = `build/units/${PARTS_OF_LOOP.includes(folder) ? 'loop' : folder}.cc`;
  const sources = readdirSync(`native/${folder}`).filter((name) => name.endsWith('.cc'));
  for (const name of sources.sort()) units.set(unit, `${units.get(unit) ?? ''}#include "${folder}/${name}"\n`);
}

mkdirSync('build/units', { recursive: true });
for (const [unit, text] of units) {
  if (!existsSync(unit) || readFileSync(unit, 'utf8') !== text) writeFileSync(unit, text);
  console.log(unit);
}
