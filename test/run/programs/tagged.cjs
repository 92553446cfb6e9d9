// An Express app that sends the body that each request describes, under the setting for ETags that it names.
const crypto = require('node:crypto');
const express = require('express');
const { shortcuts } = require('../../../dist/node-http/shortcut-counts.js');

const app = express().set('etag', process.env.ETAG);
const SENDS = {
  text: (res, text) => res.send(text),
  bytes: (res, text) => res.send(Buffer.from(text, 'utf16le')),
  json: (res, text) => res.json({ text }),
};
const PATCHED = { createHash: crypto, update: crypto.Hash.prototype, digest: crypto.Hash.prototype };

app.get('/counts', (req, res) => res.end(JSON.stringify(shortcuts)));
app.get('/setting/:etag', (req, res) => {
  app.set('etag', { off: false, own: (body) => `"${body.length}"` }[req.params.etag]);
  res.send('changed');
});
app.get('/', ({ query: { kind, text, patch } }, res) => {
  const owner = PATCHED[patch];
  const original = owner?.[patch];
  if (owner) {
    owner[patch] = function (...args) {
      res.append('Called', patch);
      return original.apply(this, args);
    };
  }
  SENDS[kind](res, text);
  if (owner) owner[patch] = original;
});
const server = app.listen(0, '127.0.0.1', () => console.log(`listening ${server.address().port}`));
