// With its defaults, which include its own light Request and Response.
import { serve } from '@hono/node-server';
import app from '../apps/hono.mjs';

serve({ fetch: app.fetch, hostname: process.env.HOST, port: Number(process.env.PORT) });
