// Preloaded. Leaves the counts of lib/node-http/shortcut-counts.ts in the test's folder.
const { appendFileSync } = require('node:fs');
const { join } = require('node:path');
const { shortcuts } = require('../../dist/node-http/shortcut-counts.js');

const { TMPDIR } = process.env;
if (TMPDIR) process.on('exit', () => appendFileSync(join(TMPDIR, 'shortcuts'), `${JSON.stringify(shortcuts)}\n`));
