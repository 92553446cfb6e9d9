import express from 'express';
import Fastify from 'fastify';
import { Hono } from 'hono';
import { afterAwait, init, work } from './work.mjs';

const onExpress = express();
onExpress.get('/express/users/:id', (req, res) => res.send(work(req.url)));
onExpress.get('/express/report', async (req, res) => res.send(await afterAwait(req.url)));

const onFastify = Fastify();
onFastify.get('/fastify/users/:id', async (req) => work(req.url));
onFastify.get('/fastify/report', (req) => afterAwait(req.url));
await onFastify.ready();

const onHono = new Hono();
onHono.get('/hono/users/:id', (c) => c.text(work(c.req.url)));
onHono.get('/hono/report', async (c) => c.text(await afterAwait(c.req.url)));

const apps = {
  express: { init, listener: onExpress },
  fastify: { init, listener: onFastify.routing },
  hono: { init, fetch: onHono.fetch },
};
export default apps[process.env.FRAMEWORK];
