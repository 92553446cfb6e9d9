import { spawnSync } from 'node:child_process';
import { lacking } from '../support/index.mjs';

export const admin = { port: 0 };

const pageOf = async ({ adminUrl }) => (await fetch(`${adminUrl}/metrics`)).text();

/** Each series' value, by its name and labels. */
export async function metricsOf(server) {
  const lines = (await pageOf(server)).matchAll(/(?:^|\n)([^#\n][^\n]*) (\S+)(?=\n)/g);
  return Object.fromEntries([...lines].map(([, series, value]) => [series, Number(value)]));
}

export async function checkPage(t, server) {
  const skip = lacking('promtool');
  const input = await pageOf(server);
  const verdict = skip ? {} : spawnSync('promtool', ['check', 'metrics'], { input, encoding: 'utf8' });
  t.has(verdict, { status: 0, stderr: '' }, 'promtool accepts the page', { skip });
}
