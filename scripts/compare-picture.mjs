// Measures the demo app and draws docs/compare.png, or the file that an argument names. It takes a build, chromium,
// and a quiet machine for a minute and a half.
import { execFileSync } from 'node:child_process';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import { pathToFileURL } from 'node:url';
import { chromium } from 'playwright-core';
import { capture, root } from './run.mjs';

const COMPARE = 'compare --demo --path 199:/ --path 1:/slow --models all --repeats 5 --duration-ms 1000'.split(' ');
const VIEWPORT = { width: 1100, height: 400 };
const FIRST_ROW_ONLY = 'figure:nth-of-type(n + 3), #tables { display: none }';

const picture = resolve(process.argv[2] ?? join(root, 'docs/compare.png'));
const folder = mkdtempSync(join(tmpdir(), 'pentaloop-picture-'));
const report = join(folder, 'report.html');
try {
  execFileSync(process.execPath, [join(root, 'dist/cli/main.js'), ...COMPARE, '--html', report], { stdio: 'inherit' });
  const browser = await chromium.launch({ executablePath: capture('sh', ['-c', 'command -v chromium']).trim() });
  const page = await browser.newPage({ viewport: VIEWPORT, colorScheme: 'light', offline: true });
  await page.goto(pathToFileURL(report).href);
  await page.addStyleTag({ content: FIRST_ROW_ONLY });
  await page.screenshot({ path: picture, fullPage: true });
  await browser.close();
} finally {
  rmSync(folder, { recursive: true });
}
