// npm runs the package's own scripts, in a checkout that is built already and whose binaries are short texts.
import { execFile } from 'node:child_process';
import fs from 'node:fs';
import path from 'node:path';
import t from 'tap';
import { root, scratch } from '../support/scratch.mjs';

t.jobs = 2;

const release = [
  ...['darwin-arm64', 'darwin-x64', 'freebsd-x64'].map((dir) => `prebuilds/${dir}/pentaloop.node`),
  ...['arm64', 'x64'].flatMap((cpu) => ['glibc', 'musl'].map((c) => `prebuilds/linux-${cpu}/pentaloop.${c}.node`)),
];

function checkout(t, prebuilds) {
  const files = ['binding.gyp', 'native/a.cc', 'build/Release/pentaloop.node', ...prebuilds];
  const cwd = scratch(t, Object.fromEntries(files.map((file) => [file, file])));
  for (const name of ['package.json', 'scripts']) {
    fs.cpSync(path.join(root, name), path.join(cwd, name), { recursive: true });
  }
  fs.writeFileSync(path.join(cwd, 'scripts/build.mjs'), '');
  const npm = (...args) =>
    new Promise((resolve) => {
      execFile('npm', [...args, '--offline', '--foreground-scripts'], { cwd }, (error, stdout, stderr) =>
        resolve({ failed: error !== null, stdout, stderr }),
      );
    });
  return {
    cwd,
    async pack() {
      const result = await npm('pack', '--dry-run', '--loglevel=notice');
      return { ...result, packed: result.stderr.match(/prebuilds\/\S+\.node/g)?.sort() };
    },
    beforePublishing: () => npm('run', 'prepublishOnly'),
  };
}

t.test('a whole set is packed as it is, and may be published', async (t) => {
  const { pack, beforePublishing } = checkout(t, [...release, 'prebuilds/linux-x64/local.glibc.node']);
  t.hasStrict(await beforePublishing(), { failed: false });
  const { failed, packed } = await pack();
  t.same([failed, packed], [false, release]);
});

t.test('part of a set is refused, with the names of the rest', async (t) => {
  const { pack } = checkout(t, release.slice(2));
  t.match(await pack(), { failed: true, stderr: 'Missing prebuilds: darwin-arm64, darwin-x64\n' });
});

t.test('a prebuild that is older than the sources spoils the set', async (t) => {
  const { cwd, pack } = checkout(t, release);
  fs.utimesSync(path.join(cwd, release[2]), 1, 1);
  t.match(await pack(), { failed: true, stderr: 'older than their sources: freebsd-x64\n' });
});

t.test('with none, the local build is packed with a warning, and does not count towards a release', async (t) => {
  const { pack, beforePublishing } = checkout(t, []);
  const { failed, stderr, packed } = await pack();
  t.match(
    { failed, stderr, packed: packed.join() },
    { failed: false, stderr: 'no release', packed: /^[^,]*\/local\.[^,]*$/ },
  );
  t.match(await beforePublishing(), { failed: true, stderr: 'Missing prebuilds: linux-x64-glibc, linux-x64-musl, ' });
});
