// Measures the demo app and draws docs/compare.png, or the file that an argument names. It takes a build, chromium,
// and a quiet machine for a minute and a half.
import { execFileSync } from 'node:child_process';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import { drawPage } from './draw-page.mjs';
import { root } from './run.mjs';

const COMPARE = 'compare --demo --path 199:/ --path 1:/slow --models all --repeats 5 --duration-ms 1000'.split(' ');
const FIRST_ROW_ONLY = 'figure:nth-of-type(n + 3), #tables { display: none }';

const picture = resolve(process.argv[2] ?? join(root, 'docs/compare.png'));
const folder = mkdtempSync(join(tmpdir(), 'pentaloop-picture-'));
const report = join(folder, 'report.html');
try {
  execFileSync(process.execPath, [join(root, 'dist/cli/main.js'), ...COMPARE, '--html', report], { stdio: 'inherit' });
  await drawPage(report, picture, FIRST_ROW_ONLY);
} finally {
  rmSync(folder, { recursive: true });
}
