// Runs the commands of "Install scripts" in docs/run.md. .ci/steps/21-managers puts those tools on the PATH.
import { execFile } from 'node:child_process';
import fs from 'node:fs';
import path from 'node:path';
import t from 'tap';
import { root, scratch } from '../support/scratch.mjs';
import { startRegistry } from './registry.mjs';

const registry = await startRegistry(t);
const manual = fs.readFileSync(path.join(root, 'docs/run.md'), 'utf8');
const commandsIn = (cell) => [...cell.matchAll(/`(.+?)`/g)].map(([, command]) => command);

// Everything is real but the compiling, which `test:package --from source` covers.
const make = '#!/bin/sh\nmkdir -p build/Release && cp "$BUILT" build/Release\n';
const load = `node -e "require('pentaloop/sys')"`;

t.jobs = 2;
for (const manager of ['npm', 'pnpm']) {
  t.test(manager, async (t) => {
    const [, major, install, compile] = new RegExp(`^\\| ${manager} (\\d+) +\\|(.*)\\|(.*)\\|$`, 'm').exec(manual);
    const home = scratch(t, { make, 'app/package.json': '{ "private": true }', '.npmrc': `registry=${registry}\n` });
    fs.rmSync(path.join(home, 'node_modules'), { recursive: true });
    fs.chmodSync(path.join(home, 'make'), 0o755);
    const env = {
      PATH: process.env.PATH,
      HOME: home,
      MAKE: path.join(home, 'make'),
      BUILT: path.join(root, 'build/Release/pentaloop.node'),
      NO_UPDATE_NOTIFIER: '1',
      npm_config_nodedir: path.join(process.execPath, '../..'),
    };
    const run = (command) =>
      new Promise((resolve) => {
        const options = { cwd: path.join(home, 'app'), env };
        const done = (error, stdout, stderr) => resolve({ code: error ? error.code : 0, output: stdout + stderr });
        execFile('sh', ['-c', command], options, done).stdin.end();
      });
    const succeeds = async (command) => {
      const { code, output } = await run(command);
      t.equal(code, 0, command, { output });
    };

    t.match((await run(`${manager} --version`)).output, new RegExp(`^${major}\\.`));
    for (const command of commandsIn(install)) await succeeds(command);

    // For one who has not read the manual. pnpm's exit code says that it skipped scripts.
    fs.rmSync(path.join(home, 'app'), { recursive: true });
    fs.mkdirSync(path.join(home, 'app'));
    fs.writeFileSync(path.join(home, 'app/package.json'), '{ "private": true }');
    await run(`${manager} add pentaloop`);
    const { output } = await run(load);
    t.match(output, 'ERR_NO_ADDON', 'nothing is compiled unasked');
    for (const command of commandsIn(compile)) {
      t.ok(output.includes(command), `the error advises ${command}`);
      await succeeds(command);
    }
    await succeeds(load);
    fs.writeFileSync(path.join(home, 'app/app.ts'), 'const text: string = "ok";\nexport default { http: () => text };');
    const serve = `const server = await (await import('pentaloop')).serve({ app: 'app.ts', host: '127.0.0.1', port: 0 });
      console.log(await (await fetch(server.url)).text());
      await server.close();`;
    t.same(await run(`node --input-type=module -e "${serve}"`), { code: 0, output: 'ok\n' }, 'TypeScript is served');
  });
}
