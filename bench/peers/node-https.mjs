import { readFileSync } from 'node:fs';
import { createServer } from 'node:https';
import { HELLO, LARGE } from '../apps/work.mjs';
import { respond } from './respond.mjs';

const { HOST, PORT, KEY_FILE, CERT_FILE } = process.env;
const options = { key: readFileSync(KEY_FILE), cert: readFileSync(CERT_FILE), keepAliveTimeout: 75_000 };

createServer(options, (req, res) =>
  req.url === '/large' ? respond(res, LARGE, 'application/octet-stream') : respond(res, HELLO),
).listen({ host: HOST, port: Number(PORT), backlog: 4096 });
