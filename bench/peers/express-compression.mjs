import compression from 'compression';
import express from 'express';
import { catalogue } from '../apps/catalogue.mjs';

// Its levels are pentaloop's too: 6 for gzip, and 4 for Brotli.
express()
  .use(compression())
  .get('/', (_req, res) => res.json(catalogue()))
  .listen({ host: process.env.HOST, port: Number(process.env.PORT) });
