// Writes one translation unit for each folder of native/, and prints their paths for binding.gyp.
// Parsing the standard headers is most of a file's compile time, and the loop's small methods inline across files.
// So private names must differ within a folder.
import { existsSync, mkdirSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';

mkdirSync('build/units', { recursive: true });
for (const folder of readdirSync('native', { withFileTypes: true }).filter((entry) => entry.isDirectory())) {
  const sources = readdirSync(`native/${folder.name}`).filter((name) => name.endsWith('.cc'));
  if (sources.length === 0) continue;
  const unit = `build/units/${folder.name}.cc`;
  const text = sources
    .sort()
    .map((name) => `#include "${folder.name}/${name}"\n`)
    .join('');
  if (!existsSync(unit) || readFileSync(unit, 'utf8') !== text) writeFileSync(unit, text);
  console.log(unit);
}
