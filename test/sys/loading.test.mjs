import t from 'tap';
import { spawnNode } from '../support/cli.mjs';
import { scratch } from '../support/scratch.mjs';

async function loadOn(t, platform, env) {
  const script = `
    Object.defineProperty(process, 'platform', { value: '${platform}' });
    try { require('pentaloop/sys'); } catch (error) { console.log(error.code, error.message); }`;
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
