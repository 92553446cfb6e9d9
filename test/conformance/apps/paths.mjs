import { defineApp } from 'pentaloop';

const shown = (route) => (req) => ({ json: { route, params: req.params, path: req.path, url: req.url } });
const routes = [
  'GET /admin/:id',
  'GET /caf%C3%A9/:id',
  'GET /%7euser',
  'GET /jobs/:id/run:now',
  'GET /odd/:id/(a)::b',
  'GET /any/:name',
  'GET /any/v*',
  'GET /rest/*',
];

export default defineApp({
  before: (req) =>
    /^\/(admin|any\/@root|rest\/secret\/|files\/support\/)/.test(req.path) ? { status: 403 } : undefined,
  routes: {
    ...Object.fromEntries(routes.map((key) => [key, shown(key)])),
    'GET /fixed': 'fixed',
    'GET /files/*': { dir: '../..' },
    'GET /old': () => ({ status: 426, headers: { Upgrade: 'websocket' } }),
  },
  http: (req) => ({ status: 404, json: { path: req.path } }),
});
