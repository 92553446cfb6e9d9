// Runs the table in every mode. `PENTALOOP_MODES=run,serve` narrows that.
import t from 'tap';
import { connect, scratch } from '../support/index.mjs';
import { certificates, secureClient } from '../tls/support.mjs';
import { modes, node } from './modes.mjs';
import { HOST, logOf } from './support.mjs';
import { table } from './table.mjs';

const { issue, root, ca, own } = certificates(t);
const keys = { identity: own.identity, renewed: issue('renewed', { issuer: root }).identity };
const chosen = process.env.PENTALOOP_MODES?.split(',') ?? Object.keys(modes);

/** Plays one case against the server of its scene, and returns what it saw. */
async function play(t, scene, visit, port, log) {
  const since = log.read().length;
  const clients = [];
  async function dial(options) {
    const client = await (scene.secure
      ? secureClient(t, { port }, { ca, ...options })
      : connect(t, { host: HOST, port }));
    clients.push(client);
    return client;
  }
  async function talk(bytes, options) {
    const client = await dial(options);
    client.write(bytes);
    return (await client.closed()) + (client.error?.code ?? '');
  }
  try {
    return await visit({ dial, talk, ca, port, logged: () => log.read().slice(since) });
  } finally {
    for (const client of clients) client.destroy();
  }
}

/** Calls `check(title, skipIn, see)` for every case of a group, while `mode` serves it. */
async function eachCase(t, group, mode, check) {
  const dir = scratch(t);
  const { ports, close } = await mode.open(t, group, { ...keys, dir });
  for (const [name, scene] of Object.entries(table[group])) {
    for (const [title, visit] of Object.entries(scene.cases)) {
      const skipIn = (modeName, why = scene.skip?.[modeName]) => (typeof why === 'object' ? why[title] : why);
      await check(`${name}: ${title}`, skipIn, () => play(t, scene, visit, ports[name], logOf(dir, name)));
    }
  }
  await close();
}

const through = (view, seen) =>
  JSON.parse(JSON.stringify(seen, (_, value) => (typeof value === 'string' ? view(value) : value)));

await t.test('each skip names a mode and a case that exist', async (t) => {
  const strays = Object.values(table)
    .flatMap(Object.values)
    .flatMap(({ skip = {}, cases }) => [
      ...Object.keys(skip).filter((mode) => !(mode in modes)),
      ...Object.values(skip).flatMap((why) =>
        (typeof why === 'object' ? Object.keys(why) : []).filter((title) => !(title in cases)),
      ),
    ]);
  t.strictSame(strays, []);
});

for (const group of Object.keys(table)) {
  const byNode = new Map();
  await t.test(`${group}, node`, (t) =>
    eachCase(t, group, node, async (title, _, see) => byNode.set(title, await see())),
  );

  for (const name of chosen) {
    await t.test(`${group}, ${name}`, (t) =>
      eachCase(t, group, modes[name], async (title, skipIn, see) => {
        if (skipIn(name)) return t.pass(title, { skip: skipIn(name) });
        const { view } = modes[name];
        // One case that breaks must not hide the others.
        const seen = await see().catch((error) => ({ failed: error.message }));
        t.strictSame(through(view, seen), through(view, byNode.get(title)), title);
      }),
    );
  }
}
