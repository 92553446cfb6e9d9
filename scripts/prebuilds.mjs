// Cross-compiles the addon into prebuilds/ with zig 0.15, from Linux. Arguments pick some of the targets.
// --check only shows that they compile: it neither optimises nor builds libc++, and keeps nothing.
import { cpSync, mkdirSync, rmSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { parseArgs } from 'node:util';
import { targets } from './prebuild-targets.mjs';
import { nodeDir, root, run } from './run.mjs';

const { values, positionals } = parseArgs({ options: { check: { type: 'boolean' } }, allowPositionals: true });
const unknown = positionals.find((name) => !Object.hasOwn(targets, name));
if (unknown) throw new Error(`${unknown} is none of ${Object.keys(targets).join(', ')}`);
run('zig', ['version']);

// prebuildify empties build/, so it works beside the project and not in it.
const workshop = join(root, 'build-prebuilds');
rmSync(workshop, { recursive: true, force: true });
mkdirSync(workshop);
for (const name of ['native', 'scripts', 'node_modules']) symlinkSync(join(root, name), join(workshop, name));
for (const name of ['binding.gyp', 'package.json']) cpSync(join(root, name), join(workshop, name));

for (const name of positionals.length > 0 ? positionals : Object.keys(targets)) {
  console.log(`Building ${name}`);
  const [platform, arch, libc] = name.split('-');
  const args = [
    ...['--cwd', workshop, '--out', values.check ? workshop : root, '--target', process.versions.node, '--napi'],
    ...['--platform', platform, '--arch', arch, ...(libc ? ['--libc', libc, '--tag-libc'] : [])],
  ];
  run('prebuildify', args, {
    CXX: `zig c++ -target ${targets[name]}`,
    // Without the last two, zig adds debug information, and UBSan at -O0.
    CXXFLAGS: `${values.check ? '-O0' : ''} -Werror -g0 -fno-sanitize=undefined`,
    // Node-API and libuv come from the Node that loads the addon.
    LDFLAGS: `-s ${platform === 'darwin' ? '-undefined dynamic_lookup' : ''} ${values.check ? '-nostdlib++' : ''}`,
    JOBS: 'max',
    MAKEFLAGS: '-s --no-print-directory',
    npm_config_loglevel: 'error',
    npm_config_nodedir: nodeDir,
  });
}
