// A sample may interrupt node:domain as it changes domains. Entering one from there makes Node throw.
import { fileURLToPath } from 'node:url';
import t from 'tap';
import { startProgram } from '../run/support.mjs';
import { request, scratch, until } from '../support/index.mjs';

const file = fileURLToPath(new URL('apps/domains.cjs', import.meta.url));

for (const target of ['/', '/later']) {
  t.test(`samples of ${target} stay out of the program's domain`, async (t) => {
    const cwd = scratch(t, { 'config.json': JSON.stringify({ timeouts: { stallMs: 20 } }) });
    const server = await startProgram(t, ['--config', 'config.json', file], { cwd });
    const replies = new Set();
    const ask = async () => replies.add((await request(server, target)).text);
    await until(async () => (await ask()) && /`notes`/.test(server.stderr), 'a report that names the variable');
    t.same([...replies], ['0']);
  });
}
