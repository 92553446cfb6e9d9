// One route uses variables that change, and the other only what each copy may well have for itself.
const { DatabaseSync } = require('@photostructure/sqlite');
const express = require('express');
const client = require('prom-client');
const block = require('./work.cjs');

const app = express();
const db = new DatabaseSync(':memory:');
const hits = new client.Counter({ name: 'hits', help: 'Hits' });
const settings = { title: 'streams', sent: 0 };
const squares = [];
for (let i = 0; i < 10; i++) squares.push(i * i);
let statement;
const streams = new Set();

function broadcast(text) {
  settings.sent++;
  for (const stream of streams) stream.write(text);
}

app.get('/fast', (req, res) => res.send('fast'));
app.get('/events', (req, res) => streams.add(res.writeHead(200)) && res.flushHeaders());
app.post('/publish', (req, res) => res.send(broadcast('news')));
app.post('/publish-slowly', (req, res) => res.send(broadcast(block())));
app.get('/report', (req, res) => {
  // It leaves the streams alone.
  hits.inc();
  statement ??= db.prepare('select 1');
  const row = { streams: statement.get(), title: settings.title, env: app.get('env'), squares, open: db.isOpen };
  res.json([row, block(), client.register.contentType]);
});
block.listen(app);
