// A package has every prebuild, or none and says so. With --release, as `npm publish` runs it, it must have them all.
import { existsSync, statSync } from 'node:fs';
import { parseArgs } from 'node:util';
import { prebuildFile, sourcesChangedAt, targets } from './prebuild-targets.mjs';

const { values } = parseArgs({ options: { release: { type: 'boolean' } } });
const names = Object.keys(targets);
const changedAt = sourcesChangedAt();
const missing = names.filter((name) => !existsSync(prebuildFile(name)));
const stale = names.filter((name) => !missing.includes(name) && statSync(prebuildFile(name)).mtimeMs < changedAt);

if (missing.length === names.length && !values.release) {
  console.error(
    'This package is no release: its only prebuild is the local build. `npm run prebuilds` makes them all.',
  );
} else if (missing.length + stale.length > 0) {
  if (missing.length > 0) console.error(`Missing prebuilds: ${missing.join(', ')}`);
  if (stale.length > 0) console.error(`Prebuilds older than their sources: ${stale.join(', ')}`);
  console.error(`A release needs them all: npm run prebuilds -- ${[...missing, ...stale].join(' ')}`);
  if (!values.release) console.error('To pack for this machine alone, remove prebuilds/.');
  process.exitCode = 1;
}
