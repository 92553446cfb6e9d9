import { once } from 'node:events';
import fs from 'node:fs';
import net from 'node:net';
import path from 'node:path';
import t from 'tap';
import { connect, request, root, runCli, scratch, spawnNode } from '../support/index.mjs';
import { certificates, secureClient } from '../tls/support.mjs';
import { startProgram } from './support.mjs';

const LISTEN = `.listen(0, '127.0.0.1', function () { console.log('listening ' + this.address().port); })`;
const FACTS = `console.log(JSON.stringify([process.argv.slice(1), process.execArgv, require('worker_threads').isMainThread, process.send]));`;

t.test('a program sees, and ends, as under node', async (t) => {
  const cwd = scratch(t, {
    'facts.js': `${FACTS} console.log(require.main === module, module.parent); process.exitCode = 7;`,
    'module.mjs': `await 0; console.log(process.argv.slice(1), process.mainModule); process.exit(3);`,
    'folder/index.js': FACTS,
    'throws.js': `process.on('uncaughtException', (e, origin) => console.log(e.message, origin)); throw Error('top');`,
    'order.js': `Promise.resolve().then(() => console.log('promise')); process.nextTick(console.log, 'tick');`,
    'unref.js': `require('http').createServer().listen(0).unref(); process.on('exit', console.log);`,
    'signal.js': `require('http').createServer().listen(0, () => process.kill(process.pid, 'SIGTERM'));`,
    'fake-timers.js': `Object.assign(require('timers'), { setImmediate() {}, setTimeout() {} });
      const server = require('http').createServer().listen(0, '127.0.0.1', () => {
        require('net').connect(server.address().port, '127.0.0.1').on('error', () => {}).resume();
      });
      server.on('connection', (socket) => (server.close(), socket.destroy().on('close', () => console.log('closed'))));`,
    'handler.js': `require('http').createServer(() => { throw Error('in a handler'); })
      .listen(0, '127.0.0.1', function () { require('http').get({ host: '127.0.0.1', port: this.address().port }); });`,
  });
  const names = [
    'facts.js',
    'facts',
    'module.mjs',
    'folder',
    'throws.js',
    'order.js',
    'unref.js',
    'signal.js',
    'fake-timers.js',
    'handler.js',
  ];
  const outcome = ({ code, signal, stdout, stderr }) => [code, signal, stdout, /^Error: .*/m.exec(stderr)?.[0]];
  for (const name of names) {
    const args = [name, '--workers', '3', '--help'];
    const [byNode, byRun] = await Promise.all([
      spawnNode(t, args, { cwd }).exit(),
      runCli(t, ['run', ...args], { cwd }),
    ]);
    t.strictSame(outcome(byRun), outcome(byNode), name);
  }
});

t.test("a program's require hooks see none of pentaloop's modules, and each of those is loaded once", async (t) => {
  const cwd = scratch(t, {
    'main.js': `
      const { _extensions: extensions } = require('module');
      const [load, hooked] = [extensions['.js'], []];
      extensions['.js'] = (module, file) => (hooked.push(file), load(module, file));
      const { current } = require(${JSON.stringify(path.join(root, 'dist/node-http/current.js'))});
      hooked.length = 0;
      require('http').createServer((req, res) => res.end(JSON.stringify([current.request === req, hooked])))${LISTEN};`,
  });
  const [isShared, hooked] = JSON.parse((await request(await startProgram(t, ['main.js'], { cwd }), '/')).text);
  t.ok(isShared);
  t.strictSame(
    hooked.filter((file) => file.startsWith(path.join(root, 'dist'))),
    [],
  );
});

t.test("TypeScript, and a package's command", async (t) => {
  const cwd = scratch(t, {
    'main.ts': `enum Kind { Script } console.log(Kind[0], require.main === module, process.argv[2]);`,
    'main.mts': `const word: string = await Promise.resolve('Module'); console.log(word, process.argv[2]);`,
    'node_modules/tool/cli.js': `#!/usr/bin/env node\nconsole.log('Tool', require.main === module, process.argv[2]);`,
    'node_modules/.bin/shimmed': '#!/bin/sh\nbasedir=$(dirname "$0")\n  exec node  "$basedir/../tool/cli.js" "$@"\n',
  });
  fs.symlinkSync('../tool/cli.js', path.join(cwd, 'node_modules/.bin/tool'));
  const expected = { 'main.ts': 'Script true', 'main.mts': 'Module', tool: 'Tool true', shimmed: 'Tool true' };
  for (const [script, start] of Object.entries({ ...expected, 'node_modules/.bin/tool': 'Tool true' })) {
    t.match(await runCli(t, ['run', script, 'x'], { cwd }), { code: 0, stdout: `${start} x\n` }, script);
  }
});

t.test('mistakes are named before the program starts', async (t) => {
  const cwd = scratch(t, { 'a.js': 'console.log("ran")', 'port.json': '{ "port": 80 }' });
  const mistakes = [
    [[], /Name a script/],
    [['missing.js'], /no script or command "missing.js"/],
    [['--port', '1', 'a.js'], /The program chooses its address/],
    [['--offload', 'reports', 'a.js'], /option offload must be a list of routes/],
    [['--offload', 'GOT /a', 'a.js'], /option offload must be a list of routes/],
    [['--sticky', 'cookie', 'a.js'], /option sticky must be header:NAME/],
    [['--workers', '0', 'a.js'], /option workers must be/],
    [['--model', 'sped', '--workers', '2', 'a.js'], /sped has one copy/],
    [['--config', 'port.json', 'a.js'], /The program chooses its address/],
  ];
  for (const [args, stderr] of mistakes) {
    t.match(await runCli(t, ['run', ...args], { cwd }), { code: 2, stdout: /^$/, stderr }, args.join(' '));
  }
});

t.test('a server that needs more than the loop gives is left to Node, with one line', async (t) => {
  const { ca, own } = certificates(t);
  const env = { KEY: own.key, CERT: own.cert };
  const cases = [
    ['https', '{ requestCert: true, rejectUnauthorized: false }', '', 'it has the TLS option requestCert'],
    ['https', '{ SNICallback: (name, done) => done() }', '', 'it has the TLS option SNICallback'],
    ['https', '{}', `server.on('listening', () => server.on('keylog', () => {}))`, 'it listens for keylog'],
    ['http2', '{ allowHTTP1: true }', '', 'it speaks HTTP/2'],
  ];
  for (const [module, options, more, reason] of cases) {
    const cwd = scratch(t, {
      'a.js': `const { createServer, createSecureServer = createServer } = require('${module}');
        const options = { key: process.env.KEY, cert: process.env.CERT, ...${options} };
        const server = createSecureServer(options, (req, res) => res.end(req.socket.getFinished().length + ''));
        ${more}; server${LISTEN};`,
    });
    const server = await startProgram(t, ['a.js'], { cwd, env });
    await server.logged(/\n/);
    t.match((await (await secureClient(t, server, { ca })).request('/')).text, /^(32|48)$/, "Node's own TLS answers");
    t.equal(server.stderr, `pentaloop: Node itself serves port ${server.port}, because ${reason}\n`);
  }
});

t.test('a handshake that times out is closed, and not reset', async (t) => {
  const { own } = certificates(t);
  const cwd = scratch(t, {
    'a.js': `require('https').createServer({ key: process.env.KEY, cert: process.env.CERT, handshakeTimeout: 50 })
      .on('tlsClientError', ({ code }) => console.error(code))${LISTEN}`,
  });
  const server = await startProgram(t, ['a.js'], { cwd, env: { KEY: own.key, CERT: own.cert } });
  await t.resolves(once(net.connect(server.port, '127.0.0.1').resume(), 'close'));
  await t.resolves(server.logged(/ERR_TLS_HANDSHAKE_TIMEOUT/));
});

t.test("one request's async context does not reach the next on its connection", async (t) => {
  const cwd = scratch(t, {
    'a.js': `const storage = new (require('async_hooks').AsyncLocalStorage)();
      require('http').createServer((req, res) => { res.end(String(storage.getStore())); storage.enterWith(req.url); })${LISTEN}`,
  });
  const client = await connect(t, await startProgram(t, ['a.js'], { cwd }));
  for (const user of ['/a', '/b', '/c']) t.equal((await client.request(user)).text, 'undefined');
});

t.test("only an Express app gets requests with Express's prototypes", async (t) => {
  const cwd = scratch(t, {
    'a.js': `'use strict';
      const express = require(${JSON.stringify(path.join(root, 'node_modules/express'))});
      const inner = express().get('/', (req, res) => res.json([req.app === inner, req.query, Object.keys(req).includes('socket')]));
      const app = express().use('/inner', inner).get('/wrap', (req, res) => {
        server.removeAllListeners('request').on('request', (req, res) => res.end(typeof res.json + (req.query = 1)));
        res.json(req.app === app);
      });
      const server = app${LISTEN};
      server.on('upgrade', (req, socket) => socket.end('HTTP/1.1 400 ' + typeof req.get + '\\r\\n\\r\\n'));`,
  });
  const server = await startProgram(t, ['a.js'], { cwd });
  for (const n of '123') t.same((await request(server, `/inner?n=${n}`)).json, [true, { n }, true], 'a mounted app');
  const headers = { Connection: 'Upgrade', Upgrade: 'x' };
  t.equal((await request(server, '/', { headers })).reason, 'undefined', 'an upgrade listener');
  t.equal((await request(server, '/wrap')).json, true);
  t.equal((await request(server, '/')).text, 'undefined1', 'a listener that takes its place');
});

t.test('node:cluster works, and is named if its workers cannot have the options', async (t) => {
  const cwd = scratch(t, {
    'a.js': `const cluster = require('cluster');
      if (cluster.isPrimary) cluster.fork();
      else require('http').createServer((req, res) => res.end('worker ' + cluster.worker.id))${LISTEN};`,
  });
  const server = await startProgram(t, ['--workers', '2', 'a.js'], { cwd });
  t.equal((await request(server, '/')).text, 'worker 1');
  t.ok(await server.logged(/Node itself serves the workers of node:cluster/));
});
