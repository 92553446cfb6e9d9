// One program, in each way in which it can be served, for the commands that look inside a server.
import fs from 'node:fs';
import path from 'node:path';
import { threadsOf } from '../../dist/cli/reach.js';
import { request, scratch, spawnCli, spawnNode, until } from '../support/index.mjs';
import { root } from '../support/scratch.mjs';

const work = `const fs = require('node:fs');
exports.spin = (ms) => { for (const end = performance.now() + ms; performance.now() < end; ); };
exports.hold = function hold() {
  fs.writeFileSync('held', '');
  while (fs.existsSync('held'));
};
exports.isFollowed = () => String(require(${JSON.stringify(path.join(root, 'dist/runtime/running-request.js'))}).server.following);`;

const program = `const { spin, hold } = require('./work.js');
const app = require(${JSON.stringify(path.join(root, 'node_modules/express'))})();
app.get('/users/:name', (req, res) => res.send('user'));
app.get('/slow/:ms', async (req, res) => { await null; spin(Number(req.params.ms)); res.send('slow'); });
app.get('/hold/:key', (req, res) => { hold(); res.send('free'); });
app.get('/followed', (req, res) => res.send(require('./work.js').isFollowed()));
app.get('/fail', (req, res) => res.sendStatus(500));
const server = app.listen(0, '127.0.0.1', () => console.log('listening ' + server.address().port));`;

const app = `const { spin, hold } = require('./work.js');
module.exports = {
  routes: {
    'GET /users/:name': () => 'user',
    'GET /slow/:ms': async (req) => { await null; spin(Number(req.params.ms)); return 'slow'; },
    'GET /hold/:key': () => { hold(); return 'free'; },
    'GET /followed': () => require('./work.js').isFollowed(),
    'GET /fail': () => new Response('', { status: 500 }),
  },
};`;

const FILES = {
  'work.js': work,
  'program.js': program,
  'app.js': app,
  'staged.js': `module.exports = { ...require('./app.js'), stages: { render: { workers: 1, handle: () => 1 } } };`,
  'cluster.js': `const cluster = require('node:cluster');
    if (cluster.isPrimary) for (const _ of [1, 2]) cluster.fork();
    else require('./program.js');`,
  'library.js': `const options = JSON.parse(process.argv[2]);
    require(${JSON.stringify(path.join(root, 'dist/index.js'))})
      .serve({ app: require('./app.js'), host: '127.0.0.1', port: 0, ...options })
      .then(({ port }) => console.log('listening ' + port));`,
  'unwatched.json': JSON.stringify({ timeouts: { stallMs: 0 } }),
  'package.json': JSON.stringify({ scripts: { start: 'node program.js' } }),
};

const run = (threads, ...args) => ({ threads, cli: ['run', ...args] });
const serve = (threads, file, ...args) => ({
  threads,
  cli: ['serve', file, '--host', '127.0.0.1', '--port', '0', ...args],
});
const library = (threads, options) => ({ threads, node: ['library.js', JSON.stringify(options)] });

/** Each with the number of its threads that run handlers. */
export const MODES = {
  run: run(1, 'program.js'),
  'run with stallMs 0': run(2, '--config', 'unwatched.json', '--workers', '2', 'program.js'),
  'run --offload': run(2, '--offload', '/slow/:ms', '--workers', '2', 'program.js'),
  'run in managed mode': run(2, '--model', 'amped', '--workers', '2', 'program.js'),
  'run --supervise': run(2, '--supervise', '--workers', '2', 'program.js'),
  'run npm start': run(1, 'npm', 'start'),
  'run with node:cluster': run(2, 'cluster.js'),
  'serve sped': serve(1, 'app.js', '--model', 'sped'),
  'serve symped': serve(2, 'app.js', '--model', 'symped', '--workers', '2'),
  'serve amped': serve(2, 'app.js', '--model', 'amped', '--workers', '2'),
  'serve seda': serve(2, 'staged.js', '--model', 'seda', '--workers', '1'),
  'serve mp': serve(2, 'app.js', '--model', 'mp', '--workers', '2', '--config', 'unwatched.json'),
  'serve auto': serve(3, 'app.js', '--model', 'auto', '--workers', '1'),
  'serve() with an app': library(1, { timeouts: { stallMs: 0 } }),
  'serve() with a path': library(1, { app: './app.js' }),
};

/** Resolves once all of its threads can be reached. `hold()` has one stuck, and resolves with what frees it. */
export async function startMode(t, name, files = {}) {
  const { threads, cli, node } = typeof name === 'string' ? MODES[name] : name;
  const options = { cwd: scratch(t, { ...FILES, ...files }) };
  const held = path.join(options.cwd, 'held');
  const server = cli ? spawnCli(t, cli, options) : spawnNode(t, node, options);
  const { pid } = server.child;
  // npm would outlive a command that is killed.
  t.teardown(() => (fs.rmSync(held, { force: true }), server.child.kill('SIGTERM'), server.exit()));
  const [, port] = await until(() => {
    if (server.done) throw new Error(`it has ended: ${server.stderr}`);
    return /(?:^listening |^pentaloop serving \S+:)(\d+)/m.exec(server.stdout);
  });
  await until(async () => (await threadsOf(pid).catch(() => [])).length >= threads, `${threads} threads`);
  Object.assign(server, { pid, cwd: options.cwd, port: Number(port), url: `http://127.0.0.1:${port}` });
  server.hold = async () => {
    const reply = request(server, '/hold/secret').catch(() => {});
    await until(() => fs.existsSync(held));
    return () => (fs.rmSync(held), reply);
  };
  return server;
}
