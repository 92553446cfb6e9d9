import { createRequire } from 'node:module';
import path from 'node:path';
import { pathToFileURL } from 'node:url';
import t from 'tap';
import { request, scratch, start } from '../support/index.mjs';

const resolve = (name) => createRequire(import.meta.url).resolve(name);
const from = (name) => JSON.stringify(pathToFileURL(resolve(name)).href);
const plain = `import http from 'node:http'; const app = (req, res) => res.end('hi');`;
const serve = (t, name, source) => start(t, path.join(scratch(t, { [name]: source }), name), { model: 'sped' });

await t.test('what an existing app may export', async (t) => {
  const apps = {
    'function.cjs': `module.exports = (req, res) => res.end('hi');`,
    'server.mjs': `${plain} export default http.createServer(app);`,
    'promise.mjs': `${plain} export default Promise.resolve(app);`,
    'method.mjs': `export default { init() { this.text = 'hi'; }, fetch() { return new Response(this.text); } };`,
    'with-a-mock.mjs': `${plain} http.createServer(() => {}).listen(0, '127.0.0.1'); export default app;`,
  };
  for (const [name, source] of Object.entries(apps)) {
    t.equal((await request(await serve(t, name, source), '/')).text, 'hi', name);
  }
});

await t.test('an app that listens is told what to change', async (t) => {
  // None of these gets as far as binding port 1.
  const apps = {
    'exported.mjs': `${plain} http.createServer(app).listen(1, '127.0.0.1'); export default app;`,
    'any-port.mjs': `${plain} http.createServer(app).listen(0, '127.0.0.1'); export default app;`,
    'not-exported.cjs': `require('node:http').createServer().listen(0, '127.0.0.1');`,
    'awaited.mjs': `import Fastify from ${from('fastify')};
      try { await Fastify().listen({ port: 1, host: '127.0.0.1' }); } catch { process.exit(1); }`,
  };
  for (const [name, source] of Object.entries(apps)) {
    const message = /Remove the call to listen\(\).*export default app/;
    await t.rejects(serve(t, name, source), { code: 'ERR_INVALID_APP', message }, name);
  }
});

await t.test('an app has one handler', async (t) => {
  const [fetch, listener] = [() => {}, () => {}];
  await t.rejects(start(t, { fetch, listener }), { code: 'ERR_INVALID_APP', message: /not fetch and listener/ });
  await t.rejects(start(t, { fetch: 'no' }), { code: 'ERR_INVALID_APP', message: /fetch must be a function/ });
  await t.rejects(start(t, { fetch, replaceGlobals: 0 }), { code: 'ERR_INVALID_APP', message: /replaceGlobals/ });
  await t.rejects(start(t, { listener, tcp: { message() {} } }), { message: /both tcp and listener/ });
});
