// Makes a picture for the docs from a page that a command has written.
import { pathToFileURL } from 'node:url';
import { chromium } from 'playwright-core';
import { capture } from './run.mjs';

const VIEWPORT = { width: 1100, height: 400 };

/**
 * @param {string} html the page's file
 * @param {string} picture the file to write
 * @param {string} style hides what the picture leaves out
 * @returns {Promise<void>}
 */
export async function drawPage(html, picture, style) {
  const browser = await chromium.launch({ executablePath: capture('sh', ['-c', 'command -v chromium']).trim() });
  try {
    const page = await browser.newPage({ viewport: VIEWPORT, colorScheme: 'light', offline: true });
    await page.goto(pathToFileURL(html).href);
    await page.addStyleTag({ content: style });
    await page.screenshot({ path: picture, fullPage: true });
  } finally {
    await browser.close();
  }
}
