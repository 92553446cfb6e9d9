// The runner of Node's tests, on a few made-up ones.
import fs from 'node:fs';
import path from 'node:path';
import t from 'tap';
import { reasonToLeaveOut } from '../../scripts/node-tests/select.mjs';
import { scratch, spawnNode } from '../support/index.mjs';

t.test('a test that may dial another host is left out', async (t) => {
  const withServer = (source) => reasonToLeaveOut(`server.listen(0);\n${source}`);
  t.match(withServer(`http.get('http://example.test/')`), 'example.test');
  t.match(withServer(`http.get(\n  'https://localhost@example.test/')`), 'example.test');
  t.match(withServer(`net.connect({ host: '192.0.2.1', port })`), '192.0.2.1');
  t.match(withServer(`require('../common/internet')`), 'internet');
  t.match(reasonToLeaveOut('http.get({})'), 'no server');
  t.equal(withServer(`http.get({ host: 'localhost', port, headers: { host: 'example.test' } })`), undefined);
  t.equal(withServer('// http.get("http://example.test/")\nhttp.get(`http://a:b@127.0.0.1:${port}/`)'), undefined);
});

t.test('modes, the baseline and the bound in time', async (t) => {
  const note = `require('node:fs').appendFileSync(__filename + '.ran', process.env.PENTALOOP_WORKER_ID ?? 'n');`;
  const dir = scratch(t, {
    'parallel/test-http-flags.js': `// Flags: --expose-gc\n${note} gc();`,
    'parallel/test-http-broken.js': `${note} process.exit(1);`,
    'parallel/test-http-dials.js': `${note} const unused = () => get({});`,
    'sequential/test-https-differs.js': `${note} if (process.env.PENTALOOP_WORKER_ID) throw new Error('on purpose');`,
    'parallel/test-http-hangs.js': 'setInterval(() => {}, 1000);',
  });
  const runner = (...args) => spawnNode(t, ['scripts/node-tests.mjs', dir, ...args]).exit();
  const ran = (name) => fs.readFileSync(path.join(dir, `${name}.js.ran`), { encoding: 'utf8', flag: 'a+' });

  t.match(await runner('hangs', '--mode', 'node', '--timeout-ms', '50'), {
    code: 1,
    stdout: /hangs did not end in 50/,
  });
  const all = await runner();
  t.match(all, { code: 1, stdout: /FAILED: test-https-differs[^]*on purpose/ });
  t.match(all.stdout, 'run: 1 of 2 pass. Failures: 0 known, 1 new. Not counted: 2 do not pass under node, 1 are left');
  t.match(await runner('flags', '--mode', 'offload'), { code: 0, stdout: /^offload: 1 of 1 pass/m });
  const names = ['flags', 'broken', 'dials'].map((name) => `parallel/test-http-${name}`);
  t.strictSame(names.map(ran), ['n00', 'n', '']);
  t.match(await runner('no-such-name'), { code: 2 });
});
