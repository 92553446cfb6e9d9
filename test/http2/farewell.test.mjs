import t from 'tap';
import { eachModel, range, start, startProbed, underModels } from '../support/index.mjs';
import { app, ask, frame, get, NO_ERROR, rawSession, session, Type } from './support.mjs';

await eachModel(t, async (t, variant) => {
  const { server, journal } = await startProbed(t, app, {
    ...variant.options,
    http2: true,
    timeouts: { graceMs: 60_000 },
  });

  for (const action of ['reload', 'close']) {
    await t.test(`${action} sends GOAWAY, and loses no request that crosses it`, async (t) => {
      const client = await rawSession(t, server);
      client.write(get(1, `/held?id=${action}`));
      await journal.seen('held', { id: action });
      const done = server[action]();
      const notice = await client.next(Type.goaway);
      t.same([notice.payload.readUInt32BE(), notice.payload.readUInt32BE(4)], [2 ** 31 - 1, NO_ERROR]);
      client.write(Buffer.concat([get(3, `/held?id=${action}`), frame(Type.ping, 1, 0, Buffer.alloc(8))]));
      t.equal((await client.next(Type.goaway)).payload.readUInt32BE(), 3);
      journal.open(action);
      const replies = [await client.next(Type.data), await client.next(Type.data)];
      t.same(replies.map(({ stream, payload }) => `${stream} ${payload}`).sort(), ['1 released', '3 released']);
      await client.rest();
      t.equal(client.error, undefined);
      client.destroy();
      await done;
      if (action === 'reload') t.equal((await ask(await session(t, server), '/')).text, 'hello');
    });
  }
});

await t.test('a lock-step worker makes way for those that wait', (t) =>
  underModels(t, ['mp'], async (t) => {
    const server = await start(t, app, { model: 'mp', workers: 1, http2: true, data: {} });
    for (const turn of range(3)) {
      const client = await session(t, server);
      t.equal((await ask(client, '/fixed')).text, 'fixed', `client ${turn}`);
    }
  }),
);
