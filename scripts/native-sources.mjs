// Prints the addon's C++ sources, one per line, for binding.gyp.
import { readdirSync } from 'node:fs';

const files = readdirSync(new URL('../native', import.meta.url), { recursive: true, encoding: 'utf8' });
for (const file of files.filter((name) => name.endsWith('.cc')).sort()) console.log(`native/${file}`);
