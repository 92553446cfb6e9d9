import t from 'tap';
import { spawnNode } from '../support/cli.mjs';
import { scratch } from '../support/scratch.mjs';

async function loadOn(t, platform, env, entry = 'pentaloop/sys') {
  const script = `
    Object.defineProperty(process, 'platform', { value: '${platform}' });
    try { require('${entry}'); } catch (error) { console.log(error.code, error.message); }`;
  return (await spawnNode(t, ['-e', script], { env }).exit()).stdout;
}

t.test('an unsupported system gets one sentence', async (t) => {
  const start = 'ERR_UNSUPPORTED_PLATFORM pentaloop runs on Linux, macOS and FreeBSD, not on';
  t.equal(await loadOn(t, 'win32'), `${start} Windows: use WSL.\n`);
  t.equal(await loadOn(t, 'aix'), `${start} aix.\n`);
});

t.test('a missing or broken addon says how to build one', async (t) => {
  for (const files of [{}, { 'build/Release/pentaloop.node': 'not a library' }]) {
    const output = await loadOn(t, process.platform, { PENTALOOP_PREBUILD: scratch(t, files) });
    t.match(output, /^ERR_NO_ADDON .*npm rebuild pentaloop/);
  }
});

t.test('the main entry fails as it is imported, too', async (t) => {
  t.match(await loadOn(t, 'win32', {}, 'pentaloop'), /^ERR_UNSUPPORTED_PLATFORM /);
  t.match(await loadOn(t, process.platform, { PENTALOOP_PREBUILD: scratch(t) }, 'pentaloop'), /^ERR_NO_ADDON /);
});

t.test('timers that are faked after the import do not stop the clock', async (t) => {
  const script = `
    require('pentaloop');
    process.hrtime = () => [0, 0];
    console.log(require('./dist/bridge/clock.js').nowMs() > 0);`;
  t.equal((await spawnNode(t, ['-e', script]).exit()).stdout, 'true\n');
});
