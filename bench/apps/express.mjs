// An ordinary Express app, which knows nothing of what serves it.
import express from 'express';
import { HELLO, SLOW_MS, burn, summarise } from './work.mjs';

export default express()
  .get('/', (_req, res) => res.send(HELLO))
  .get('/slow', (_req, res) => res.send(burn(SLOW_MS)))
  .post('/order', express.json(), (req, res) => res.json(summarise(req.body)));
