// It knows nothing of its tracing, which is preloaded.
const express = require('express');

express()
  .get('/users/:id', (req, res) => setTimeout(() => res.send(req.params.id), 5))
  .get('/extra', (req, res) => res.send(process.env.PENTALOOP_WORKER_ID))
  .listen(process.env.PORT, '127.0.0.1');
