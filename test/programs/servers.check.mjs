// Whole programs from npm, each started by its own command.
import { execFile } from 'node:child_process';
import fs from 'node:fs';
import path from 'node:path';
import { promisify } from 'node:util';
import t from 'tap';
import { WebSocket } from 'ws';
import { range, request, scratch, until } from '../support/index.mjs';
import { HOST, post, project, start } from './support.mjs';

const exec = promisify(execFile);

t.test('json-server keeps every POST', async (t) => {
  const cwd = project(t, { 'db.json': '{ "posts": [] }' });
  const server = await start(t, ['json-server', 'db.json', '--host', HOST, '--port', 'PORT', '--quiet'], { cwd });
  const replies = await Promise.all(range(40).map((n) => post(`${server.url}/posts`, { n })));
  t.ok(replies.every(({ status }) => status === 201));
  t.equal((await (await fetch(`${server.url}/posts`)).json()).length, 40);
  // It answers without waiting for its write.
  const stored = () => JSON.parse(fs.readFileSync(path.join(cwd, 'db.json'))).posts.map(({ n }) => n);
  await until(() => stored().length >= 40, 'the last write of db.json');
  t.same(
    stored().sort((a, b) => a - b),
    range(40),
  );
});

t.test('Verdaccio takes a package from npm, and gives it back', async (t) => {
  const cwd = project(t, {
    'config.yaml': `storage: ./storage
auth: { htpasswd: { file: ./htpasswd } }
packages: { '**': { access: $all, publish: $authenticated } }
log: { type: stdout, level: error }`,
  });
  const server = await start(t, ['verdaccio', '-c', 'config.yaml', '-l', `${HOST}:PORT`], { cwd, probe: '/-/ping' });
  const user = { method: 'PUT', body: '{"name":"ann","password":"a test password"}' };
  const made = await request(server, '/-/user/org.couchdb.user:ann', {
    ...user,
    headers: { 'Content-Type': 'application/json' },
  });
  const home = scratch(t, {
    npmrc: `registry=${server.url}\n//${HOST}:${server.port}/:_authToken=${made.json.token}\nupdate-notifier=false\naudit=false`,
    'made/package.json': '{ "name": "made-here", "version": "1.0.0" }',
    'made/index.js': `module.exports = '${'x'.repeat(200_000)}';`,
    'user/package.json': '{}',
  });
  const env = { PATH: process.env.PATH, HOME: home };
  const npm = (folder, ...args) =>
    exec('npm', [...args, '--registry', server.url, '--userconfig', `${home}/npmrc`], {
      cwd: `${home}/${folder}`,
      env,
    });
  await npm('made', 'publish');
  await npm('user', 'install', 'made-here');
  t.equal((await import(`${home}/user/node_modules/made-here/index.js`)).default.length, 200_000);
});

t.test('Node-RED deploys a flow, serves it, and tells its editor', async (t) => {
  const settings = { uiHost: HOST, flowFile: 'flows.json', telemetry: { enabled: false }, credentialSecret: false };
  const cwd = project(t, {
    'data/settings.js': `module.exports = ${JSON.stringify(settings)}`,
    'data/flows.json': '[]',
  });
  const server = await start(t, ['node-red', '--userDir', `${cwd}/data`, '--port', 'PORT'], {
    cwd,
    probe: '/settings',
  });
  await until(() => server.stdout.includes('Started flows'));
  const editor = new WebSocket(`ws://${HOST}:${server.port}/comms`);
  t.teardown(() => editor.terminate());
  let heard = '';
  editor.on('open', () => editor.send('{"subscribe":"debug"}')).on('message', (data) => (heard += data));
  const flows = [
    { id: 'tab', type: 'tab' },
    { id: 'in', z: 'tab', type: 'http in', method: 'post', url: '/echo', wires: [['out', 'log']] },
    { id: 'out', z: 'tab', type: 'http response' },
    { id: 'log', z: 'tab', type: 'debug', active: true, tosidebar: true },
  ];
  t.equal((await post(`${server.url}/flows`, flows)).status, 204);
  await until(async () => (await post(`${server.url}/echo`, {})).ok && heard.includes('"debug"'));
  t.same(await (await post(`${server.url}/echo`, { a: 1 })).json(), { a: 1 });
  server.child.kill('SIGINT');
  t.match(await server.exit(), { code: 0, stdout: /Stopped flows/ });
});
