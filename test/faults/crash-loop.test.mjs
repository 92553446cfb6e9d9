import { fileURLToPath } from 'node:url';
import t from 'tap';
import { eachModel, request, startProbed, startProbedCli, until } from '../support/index.mjs';
import { faultyApp } from './apps/index.mjs';

// Back-off makes these slow, and idle.
t.jobs = 4;

/** From here on no worker can start. Kills those that are left until `isOver()`. */
function poison({ server, journal }, isOver) {
  journal.open('poison');
  const kill = () => void request(server, '/die/exit').catch(() => {});
  const killer = setInterval(kill, 200);
  return until(isOver, 'the server to give up', 60_000).finally(() => clearInterval(killer));
}

eachModel(t, async (t, { model, options }) => {
  const probed = await startProbed(t, faultyApp, { ...options, workers: model === 'sped' ? 1 : 2 });
  const events = [];
  for (const name of ['error', 'close']) probed.server.on(name, (error) => events.push(error?.code ?? name));
  await poison(probed, () => events.includes('close'));
  t.same(events, ['ERR_CRASH_LOOP', 'close']);
  await t.rejects(request(probed.server, '/fixed'), { code: 'ECONNREFUSED' });
});

t.test('the command stops, and says why', async (t) => {
  const probed = await startProbedCli(t, fileURLToPath(faultyApp), { model: 'sped' });
  await poison(probed, () => probed.server.done);
  t.match(await probed.server.exit(), { code: 1, stderr: 'a deliberate crash' });
});
