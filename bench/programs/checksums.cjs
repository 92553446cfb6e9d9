// The Express program of bench/programs/reloads.mjs. It notes each request that it runs, and answers with a checksum.
const { createHash } = require('node:crypto');
const { openSync, writeSync } = require('node:fs');
const express = require('express');

const ran = openSync(process.env.RAN, 'a');
const app = express().post('/:id', express.raw({ type: '*/*' }), (req, res) => {
  writeSync(ran, `${req.params.id}\n`);
  setTimeout(() => res.send(createHash('sha1').update(req.body).digest('hex')), 2);
});
app.listen(Number(process.env.PORT), '127.0.0.1');
