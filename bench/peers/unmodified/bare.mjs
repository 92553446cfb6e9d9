import { createServer } from 'node:http';
import { address, receipt, user } from './shared.mjs';

/** @type {(res: import('node:http').ServerResponse, value: object) => void} */
function send(res, value) {
  res.setHeader('Content-Type', 'application/json');
  res.end(JSON.stringify(value));
}

createServer((req, res) => {
  if (req.method === 'GET') return send(res, user(req.url.slice('/users/'.length), req.headers['accept-language']));
  const chunks = [];
  req.on('data', (chunk) => chunks.push(chunk));
  req.on('end', () => send(res, receipt(JSON.parse(Buffer.concat(chunks).toString()))));
}).listen(address);
