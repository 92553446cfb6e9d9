// Event streams from node:http, uncompressed; or with the argument `express`, through `compression`.
import { createServer } from 'node:http';
import compression from 'compression';
import express from 'express';
import { events, headers } from '../apps/events.mjs';

/** @type {(req: unknown, res: import('node:http').ServerResponse & { flush?(): void }) => Promise<void>} */
async function stream(_req, res) {
  res.writeHead(200, headers);
  for await (const event of events()) {
    if (res.destroyed) return;
    res.write(event);
    // Without it, `compression` holds the events back.
    res.flush?.();
  }
}

const listener = process.argv[2] === 'express' ? express().use(compression()).use(stream) : stream;
createServer((req, res) => void listener(req, res)).listen({ host: process.env.HOST, port: Number(process.env.PORT) });
