// What --demo serves.
import type { App } from '../types/app.js';

const SLOW_EVERY = 200;
const SLOW_MS = 20;
let count = 0;

function burn(ms: number): void {
  for (const end = performance.now() + ms; performance.now() < end;);
}

const app: App = {
  routes: {
    'GET /health': 'ok',
    'GET /': () => 'Hello, World!',
    'GET /uneven': () => {
      if (++count % SLOW_EVERY === 0) burn(SLOW_MS);
      return 'Hello, World!';
    },
    'POST /echo': (req) => ({ body: req.body }),
  },
};

export default app;
