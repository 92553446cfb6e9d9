// The demo app as one would write it for node:http.
import type { IncomingMessage, ServerResponse } from 'node:http';
import { DEMO_PAGES } from './demo-pages.js';

const pages: Record<string, (() => string) | undefined> = { 'GET /health': () => 'ok', ...DEMO_PAGES };

export default function listener(req: IncomingMessage, res: ServerResponse): void {
  const route = `${req.method} ${req.url?.split('?', 1)[0]}`;
  if (route === 'POST /echo') return void req.pipe(res);
  const page = pages[route];
  res.statusCode = page ? 200 : 404;
  res.setHeader('Content-Type', 'text/plain; charset=utf-8');
  res.end(page?.());
}
