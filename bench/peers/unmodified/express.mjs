import express from 'express';
import { address, receipt, user } from './shared.mjs';

express()
  .get('/users/:id', (req, res) => res.json(user(req.params.id, req.get('accept-language'))))
  .post('/orders', express.json(), (req, res) => res.json(receipt(req.body)))
  .listen(address);
