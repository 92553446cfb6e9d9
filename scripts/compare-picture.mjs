// Measures the demo app and draws docs/compare.png, or the file that an argument names. It takes a build, chromium,
// and a quiet machine for a minute and a half.
import { execFileSync } from 'node:child_process';
import { appendFileSync, mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import { pathToFileURL } from 'node:url';
import { root } from './run.mjs';

const COMPARE = 'compare --demo --path 199:/ --path 1:/slow --models all --repeats 5 --duration-ms 1000'.split(' ');
const CHROMIUM = '--headless --no-sandbox --disable-background-networking --hide-scrollbars --window-size=1100,640';
const FIRST_ROW_ONLY = '<style>figure:nth-of-type(n + 3), .charts ~ * { display: none }</style>';

const picture = resolve(process.argv[2] ?? join(root, 'docs/compare.png'));
const folder = mkdtempSync(join(tmpdir(), 'pentaloop-picture-'));
const page = join(folder, 'report.html');
try {
  execFileSync(process.execPath, [join(root, 'dist/cli/main.js'), ...COMPARE, '--html', page], { stdio: 'inherit' });
  appendFileSync(page, FIRST_ROW_ONLY);
  const flags = [...CHROMIUM.split(' '), `--user-data-dir=${folder}`, `--screenshot=${picture}`];
  execFileSync('chromium', [...flags, pathToFileURL(page).href], { stdio: 'pipe' });
} finally {
  rmSync(folder, { recursive: true });
}
