import fs from 'node:fs';
import path from 'node:path';
import t from 'tap';
import { eachModel, outcome, request, scratch, sleep, start, startCli, until } from '../support/index.mjs';

const APP = `import { word } from './lib/word.mjs';
  export default { routes: { '/': () => word, '/late': async () => (await import('./late.mjs')).word } };`;
const word = (text) => `export const word = ${JSON.stringify(text)};\n`;

async function startWatching(t, files, options = { model: 'sped' }) {
  const config = { host: '127.0.0.1', port: 0, ...options };
  const dir = scratch(t, { ...files, 'config.json': JSON.stringify(config) });
  const temporary = path.join(dir, 'tmp');
  fs.mkdirSync(temporary);
  const args = ['serve', Object.keys(files)[0], '--watch', '--config', 'config.json'];
  const server = await startCli(t, args, { cwd: dir, env: { TMPDIR: temporary } });
  const at = (file) => path.join(dir, file);
  const answer = async (target = '/') => `${(await request(server, target)).body}`;
  return {
    server,
    at,
    answer,
    save: (file, text) => fs.writeFileSync(at(file), text),
    answers: (text, target) => until(async () => (await answer(target)) === text, `the reply ${text}`),
    reloads: () => server.stderr.match(/reloaded/g)?.length ?? 0,
  };
}

eachModel(t, async (t, { options }) => {
  const { server, save, answers } = await startWatching(t, { 'app.mjs': APP, 'lib/word.mjs': word('one') }, options);
  const outcomes = new Set();
  let saving = true;
  const traffic = (async () => {
    while (saving) {
      outcomes.add(await outcome(request(server, '/')));
      await sleep(5);
    }
  })();
  save('lib/word.mjs', word('two'));
  await answers('two');
  save('lib/word.mjs', `\n\nexport const word = = 'three';`);
  await server.logged(/old code keeps serving: .*lib\/word\.mjs:3\n/);
  await answers('two');
  save('lib/word.mjs', word('three'));
  await answers('three');
  saving = false;
  await traffic;
  t.same([...outcomes], [200], 'every request was answered');
});

t.test('the ways in which editors and git save', async (t) => {
  const { server, at, save, answers } = await startWatching(t, { 'app.mjs': APP, 'lib/word.mjs': word('one') });
  for (const text of ['renamed', 'renamed again']) {
    save('lib/word.mjs.tmp', word(text));
    fs.renameSync(at('lib/word.mjs.tmp'), at('lib/word.mjs'));
    await answers(text);
  }
  fs.renameSync(at('lib/word.mjs'), at('lib/word.mjs~'));
  save('lib/word.mjs', word('backed up'));
  await answers('backed up');
  fs.rmSync(at('lib'), { recursive: true });
  await server.logged(/old code keeps serving: .*word\.mjs/);
  fs.mkdirSync(at('lib'));
  save('lib/word.mjs', word('checked out'));
  await answers('checked out');
  save('lib/word.mjs', word('edited'));
  await answers('edited');
  server.child.kill('SIGTERM');
  t.match(await server.exit(), { code: 0 });
  t.same(fs.readdirSync(at('tmp')), [], 'it leaves nothing behind');
});

t.test('it follows what the app has loaded, and nothing else', async (t) => {
  const files = { 'app.mjs': APP, 'lib/word.mjs': word('one'), 'late.mjs': word('late'), 'other.mjs': '' };
  const { server, at, save, answer, answers, reloads } = await startWatching(t, files);
  t.equal(await answer('/late'), 'late');
  save('late.mjs', word('later'));
  await answers('later', '/late');

  save('app.mjs', APP.replace('lib/word', 'new/word'));
  await server.logged(/old code keeps serving: .*new\/word\.mjs/);
  fs.mkdirSync(at('new'));
  save('new/word.mjs', word('created'));
  await answers('created');

  await until(() => reloads() === 2);
  for (const file of ['other.mjs', 'lib/word.mjs', 'late.mjs', 'app.log']) save(file, word('unused'));
  await sleep(300);
  save('new/word.mjs', word('last'));
  await server.logged(/(as new\/word\.mjs has changed[^]*){2}/);
  t.equal(reloads(), 3);
});

for (const type of ['module', 'commonjs']) {
  t.test(`TypeScript and JSON, in a package of type ${type}`, async (t) => {
    const { server, save, answers } = await startWatching(t, {
      'app.ts': `import { word } from './word.js';\nimport data from './data.json';
        export default { http: (): string => word + data.mark };`,
      'word.ts': word('one'),
      'data.json': '{ "mark": "." }',
      'package.json': JSON.stringify({ type }),
    });
    save('data.json', '{ "mark": "!" }');
    await answers('one!');
    save('word.ts', '\nexport const word: string = = "two";');
    await server.logged(/old code keeps serving: [^]*word\.ts:2:/);
    save('word.ts', "export { word } from './deeper';");
    await server.logged(/Cannot find module .*deeper/);
    save('deeper.ts', word('two'));
    t.ok(await answers('two!'));
  });
}

t.test('the option needs a module', async (t) => {
  await t.rejects(start(t, { http: () => 'ok' }, { watch: true }), { code: 'ERR_INVALID_OPTION', message: /watch/ });
});
