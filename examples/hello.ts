// pentaloop serve examples/hello.ts
// curl localhost:3000/hello/you
import { defineApp } from 'pentaloop';

export default defineApp({
  routes: {
    // A fixed reply: the native loop answers it, and no JavaScript runs.
    'GET /health': { body: 'ok' },
    'GET /': () => 'Hello, world!\n',
    'GET /hello/:name': (req) => ({ json: { hello: req.params.name } }),
    'POST /echo': async (req) => ({ json: await req.json() }),
  },
});
