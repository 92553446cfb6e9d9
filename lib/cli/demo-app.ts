// What --demo serves.
import type { App } from '../types/app.js';
import { DEMO_PAGES } from './demo-pages.js';

const app: App = {
  routes: { 'GET /health': 'ok', ...DEMO_PAGES, 'POST /echo': (req) => ({ body: req.body }) },
};

export default app;
