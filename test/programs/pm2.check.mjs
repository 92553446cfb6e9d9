// PM2's cluster mode, with the file that docs/deployment.md shows.
import fs from 'node:fs';
import { createRequire } from 'node:module';
import path from 'node:path';
import t from 'tap';
import { facts, STARTED } from '../run/support.mjs';
import { freePort, request, root, scratch, spawnNode, until } from '../support/index.mjs';
import { here, HOST } from './support.mjs';

const PM2 = createRequire(import.meta.url).resolve('pm2/bin/pm2', { paths: [here, path.join(root, 'bench')] });

t.test('offloading and the admin port work, and outlast pm2 reload', async (t) => {
  const [port, adminPort] = [await freePort(HOST), await freePort(HOST)];
  const [, shown] = /```js\n(module\.exports[^`]+)/.exec(
    fs.readFileSync(path.join(root, 'docs/deployment.md'), 'utf8'),
  );
  const config = shown.replace('9100', adminPort).replace(/node_modules[^']+/, path.join(root, 'dist/cli/main.js'));
  const cwd = scratch(t, { 'ecosystem.config.js': config, 'server.js': STARTED });
  const env = {
    PORT: port,
    PM2_HOME: path.join(cwd, 'pm2'),
    PM2_DISCRETE_MODE: 'true',
    PM2_DISABLE_VERSION_CHECK: 'true',
  };
  const pm2 = (...args) => spawnNode(t, [PM2, ...args], { cwd, env }).exit();
  const [server, admin] = [port, adminPort].map((number) => ({ url: `http://${HOST}:${number}` }));
  try {
    t.equal((await pm2('start', 'ecosystem.config.js')).code, 0);
    const pids = new Set();
    await until(() => request(server, '/').catch(() => false), 'an instance');
    await until(async () => pids.add((await facts(server)).pid).size === 2, 'both');
    t.equal((await facts(server, '/reports/1')).copy, '1');
    t.equal((await request(admin, '/readyz')).status, 200);
    t.equal((await pm2('reload', 'app')).code, 0);
    t.notOk(pids.has((await facts(server)).pid), 'a new instance serves');
    t.equal((await facts(server, '/reports/1')).copy, '1');
    t.equal((await request(admin, '/readyz')).status, 200);
    t.notMatch((await pm2('logs', '--nostream')).stdout, /EADDRINUSE|Node itself serves/);
  } finally {
    await pm2('kill');
  }
});
