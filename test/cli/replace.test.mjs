import t from 'tap';
import { operate } from '../run/supervised.mjs';
import { eachModel, scratch, startCli } from '../support/index.mjs';

const app = (name) => `const note = (text) => require('node:fs').appendFileSync('notes', text + '\\n');
  module.exports = {
    init: () => note('start ${name}'),
    dispose: () => note('end ${name}'),
    async http(req) {
      await req.text();
      note(req.path.split('/').slice(1).join(' '));
      return '${name}';
    },
  };`;

eachModel(t, async (t, { options }) => {
  const config = JSON.stringify({ ...options, host: '127.0.0.1', port: 0, timeouts: { graceMs: 60_000 } });
  const cwd = scratch(t, { 'app.js': app('one'), notes: '', 'config.json': config });
  const server = operate(t, await startCli(t, ['serve', 'app.js', '--config', 'config.json'], { cwd }), cwd);
  const load = server.load();
  await load.advance();
  t.match(await server.deploy('restart', app('two')), { code: 0 });
  t.same(await server.who(), ['two']);
  // Not by the release's name: under mp, an old worker may be reading the file just as it is replaced.
  const lives = server.notes().flatMap((note) => /^(start|end) /.exec(note)?.[1] ?? []);
  const untilLastEnd = lives.slice(0, lives.lastIndexOf('end') + 1);
  const count = (event) => untilLastEnd.filter((each) => each === event).length;
  t.ok(count('end') > 0);
  t.equal(count('start'), count('end'), 'the old workers have all ended before a new one starts');
  // The other models differ only in what a reload has tests for.
  if (options.model === 'sped') {
    t.match(await server.deploy('reload', 'throw new Error("no config")'), { code: 1, stderr: /no config/ });
    t.match(await server.command('restart'), { code: 1, stderr: /no config/ });
    t.same(await server.who(), ['two'], 'the old code is back');
    t.match(await server.deploy('reload', app('three')), { code: 0 });
    t.same(await server.who(), ['three']);
  }
  await load.advance();
  await load.check(t);
});

t.test('a restart names the fault of the new code, also when the old code does not start again', async (t) => {
  const once = `require('node:fs').writeFileSync('started', '', { flag: 'wx' }); ${app('one')}`;
  const cwd = scratch(t, { 'app.js': once, notes: '' });
  const args = ['serve', 'app.js', '--model', 'sped', '--host', '127.0.0.1', '--port', '0'];
  const server = operate(t, await startCli(t, args, { cwd }), cwd);
  const restart = await server.deploy('restart', 'throw new Error("no config")');
  t.match(restart, { code: 1, stderr: /the server has stopped: .*no config/ });
});
