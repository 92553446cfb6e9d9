// Not in index.mjs, since Playwright takes a while to load.
import { execFileSync } from 'node:child_process';
import { chromium } from 'playwright-core';

const LOOPBACK = ['127.0.0.1', '[::1]', 'localhost'];
const PATIENCE_MS = 60_000;

/**
 * Starts the `chromium` on the PATH until the test `t` ends, and returns a function that opens a page in it, with
 * Playwright's options for a context. A page reaches only files and loopback. Its `faults` are its uncaught errors, and
 * the other addresses that it has asked for.
 */
export async function startBrowser(t) {
  const browser = await chromium.launch({
    executablePath: execFileSync('sh', ['-c', 'command -v chromium'], { encoding: 'utf8' }).trim(),
    // For what no route sees: WebSockets, and the browser's own requests.
    args: ['--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1, EXCLUDE ::1, EXCLUDE localhost'],
  });
  t.teardown(() => browser.close());

  return async (address, options) => {
    const page = Object.assign(await browser.newPage(options), { faults: [] });
    page.setDefaultTimeout(PATIENCE_MS);
    page.on('pageerror', (error) => page.faults.push(error.message));
    const isElsewhere = ({ protocol, hostname }) => protocol !== 'file:' && !LOOPBACK.includes(hostname);
    await page.context().route(isElsewhere, (route) => {
      page.faults.push(route.request().url());
      return route.abort();
    });
    await page.goto(address);
    return page;
  };
}
