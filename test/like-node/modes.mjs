// The ways to serve a group of scenes. Each `open` resolves with the scenes' ports, and what ends and checks it all.
import { fileURLToPath } from 'node:url';
import { spawnCli, spawnNode, start, until } from '../support/index.mjs';
import { logOf } from './support.mjs';
import { table } from './table.mjs';

const program = fileURLToPath(new URL('program.mjs', import.meta.url));

const asProgram = (spawn, command, copyCount, env) => async (t, group, given) => {
  const run = spawn(t, [...command, program, group], { env: { GIVEN: JSON.stringify(given), ...env } });
  const copies = logOf(given.dir, 'copies');
  await until(() => copies.read().length >= copyCount || run.done, 'every copy to listen');
  if (run.done) throw new Error(`the program has ended: ${run.stderr}`);
  async function close() {
    run.child.kill('SIGTERM');
    const { code, stderr } = await run.exit();
    t.equal(code, 0, 'the process ends once its servers have closed', { stderr });
    t.notMatch(stderr, /Node itself serves|is started again/, 'no server was left to Node, and no copy died');
  }
  return { ports: copies.read()[0], close };
};

async function asApps(t, group, given) {
  const ports = {};
  for (const [name, scene] of Object.entries(table[group])) {
    const options = { timeouts: { stallMs: 0 }, ...(scene.secure && { tls: given.identity }), ...scene.serve };
    ports[name] = (await start(t, scene.server(logOf(given.dir, name).add, given), options)).port;
  }
  return { ports, close() {} };
}

const undated = (text) => text.replace(/^Date: .*\r\n/gm, '');

/** Under serve and in managed mode, the loop writes these fields, and chooses their place. */
const withoutFraming = (text) =>
  text.replace(/(HTTP\/1\.1 \d{3} .*\r\n)((?:.+\r\n)*)/g, (_, status, fields) => {
    const kept = fields.split(/(?<=\r\n)/).filter((line) => !/^(date|connection|keep-alive|transfer-enc)/i.test(line));
    return status + kept.sort().join('');
  });

export const node = { open: asProgram(spawnNode, [], 1) };

/** `view` takes out of each text that a case saw what may differ. */
export const modes = {
  run: { open: asProgram(spawnCli, ['run'], 1), view: undated },
  'offload-none': { open: asProgram(spawnCli, ['run', '--workers', '2', '--offload', '/nothing'], 2), view: undated },
  'offload-all': {
    open: asProgram(spawnCli, ['run', '--workers', '2', '--offload', '/*'], 2, { OFFLOADS: '1' }),
    view: undated,
  },
  workers: { open: asProgram(spawnCli, ['run', '--workers', '2'], 2), view: undated },
  managed: { open: asProgram(spawnCli, ['run', '--model', 'amped', '--workers', '1'], 1), view: withoutFraming },
  serve: { open: asApps, view: withoutFraming },
};
