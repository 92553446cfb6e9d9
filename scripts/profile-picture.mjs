// Profiles a small Express program and draws docs/profile.png, or the file that an argument names. It takes a build,
// chromium, and a quarter of a minute.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import { drawPage } from './draw-page.mjs';
import { root } from './run.mjs';

const FILES = {
  'server.js': `const express = require('express');
const { renderInvoice } = require('./invoices.js');
const { loadOrders, topProducts } = require('./orders.js');

const app = express();
app.post('/invoices/:id', function postInvoice(req, res) { res.send(renderInvoice(req.params.id)); });
app.get('/reports/:name', async function getReport(req, res) { res.json(topProducts(await loadOrders())); });
app.get('/users/:id', function getUser(req, res) { res.json({ id: req.params.id }); });
const server = app.listen(0, '127.0.0.1', () => console.log(server.address().port));`,
  'invoices.js': `const { pbkdf2Sync } = require('node:crypto');
function formatPrice(cents) {
  return (cents / 100).toLocaleString('en-US', { style: 'currency', currency: 'USD' });
}
function renderLines(count) {
  let text = '';
  for (let line = 0; line < count; line++) text += formatPrice(line * 995) + '\\n';
  return text;
}
function sign(text) {
  return pbkdf2Sync(text, 'salt', 8000, 32, 'sha256').toString('hex');
}
function renderInvoice(id) {
  return sign(id + renderLines(150));
}
module.exports = { renderInvoice };`,
  'orders.js': `const { setImmediate } = require('node:timers/promises');
const stored = JSON.stringify(Array.from({ length: 5000 }, (_, id) => ({ id, product: 'p' + ((id * 7919) % 900) })));
async function loadOrders() {
  await setImmediate();
  return JSON.parse(stored);
}
function countByProduct(orders) {
  const counts = {};
  for (const { product } of orders) counts[product] = (counts[product] ?? 0) + 1;
  return Object.entries(counts);
}
function topProducts(orders) {
  return countByProduct(orders).sort((a, b) => b[1] - a[1] || a[0].localeCompare(b[0])).slice(0, 10);
}
module.exports = { loadOrders, topProducts };`,
};
const ROUND = ['POST /invoices/7', 'GET /reports/sales', ...Array(4).fill('GET /users/7')];
const GRAPH_ONLY = '#graph { max-height: none } #keys, #details, table, #more { display: none }';

const cwd = mkdtempSync(join(tmpdir(), 'pentaloop-picture-'));
for (const [name, text] of Object.entries(FILES)) writeFileSync(join(cwd, name), text);
symlinkSync(join(root, 'node_modules'), join(cwd, 'node_modules'));
/** @type {(stdout: 'pipe' | 'inherit', ...args: string[]) => import('node:child_process').ChildProcess} */
const pentaloop = (stdout, ...args) =>
  spawn(process.execPath, [join(root, 'dist/cli/main.js'), ...args], { cwd, stdio: ['ignore', stdout, 'inherit'] });

const server = pentaloop('pipe', 'run', 'server.js');
try {
  const port = Number(await once(server.stdout, 'data'));
  const profile = pentaloop('inherit', 'profile', String(server.pid), '--html', 'flame.html');
  while (profile.exitCode === null && profile.signalCode === null) {
    for (const [method, path] of ROUND.map((target) => target.split(' '))) {
      await (await fetch(`http://127.0.0.1:${port}${path}`, { method })).arrayBuffer();
    }
  }
  const picture = resolve(process.argv[2] ?? join(root, 'docs/profile.png'));
  await drawPage(join(cwd, 'flame.html'), picture, GRAPH_ONLY);
} finally {
  server.kill();
  rmSync(cwd, { recursive: true });
}
