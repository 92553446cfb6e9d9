// An ordinary Express program, whose cheap requests await and whose reports compute.
import { setTimeout as sleep } from 'node:timers/promises';
import express from 'express';
import { burn, HELLO } from '../apps/work.mjs';

express()
  .get('/', async (_req, res) => res.send(await sleep(2, HELLO)))
  .get('/reports/:name', (_req, res) => res.send(burn(200)))
  .listen({ host: process.env.HOST, port: Number(process.env.PORT), backlog: 4096 });
