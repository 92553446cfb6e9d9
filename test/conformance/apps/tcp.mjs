// A line protocol: a command, a space, its argument. `name X` puts the connection in the journal as X.
import { setTimeout as sleep } from 'node:timers/promises';
import { call, forward } from 'pentaloop';
import { KiB, noise } from '../../support/bytes.mjs';
import { attach, block, gate, note, worker } from '../../support/probe.mjs';

function flood(conn) {
  const state = conn.data;
  const piece = Buffer.alloc(64 * KiB, 'f');
  for (let room = true; room && state.left > 0; state.left -= piece.length) room = conn.write(piece);
  if (state.left === 0) conn.end();
  else note('full', { id: state.id, left: state.left });
}

const commands = {
  echo: (text) => text,
  quiet: () => undefined,
  name: (id, conn) => (conn.data.id = id),
  count: (_, conn) => `${++conn.data.count}`,
  worker: () => worker,
  address: (_, conn) => conn.remoteAddress,
  sleep: (ms) => sleep(Number(ms), 'slept'),
  forward: (text) => forward('upper', text),
  call: async (text) => `called ${await call('upper', text)}`,
  later(id) {
    gate(id)
      .then(() => call('upper', id))
      .catch((error) => error.code)
      .then((result) => note('called', { id, result }));
    return 'promised';
  },
  async hold(id) {
    note('held', { id });
    await gate(id);
    return 'released';
  },
  block(id) {
    note('held', { id });
    block(id);
    return 'released';
  },
  several(_, conn) {
    conn.send('framed');
    conn.write('as ');
    conn.write(Buffer.from('is\n'));
    setTimeout(() => conn.send('unasked'), 5);
    return 'returned';
  },
  bulk(sizeBytes, conn) {
    conn.write(noise(Number(sizeBytes)));
    conn.end();
  },
  flood(sizeBytes, conn) {
    conn.data.left = Number(sizeBytes);
    flood(conn);
  },
  pause(id, conn) {
    conn.pause();
    gate(id).then(() => conn.resume());
    return 'paused';
  },
  bye(_, conn) {
    conn.end('bye');
    conn.send('too late');
  },
  destroy: (_, conn) => conn.destroy(Object.assign(new Error('unwanted'), { code: 'E_MINE' })),
  throw() {
    throw Object.assign(new Error('a broken handler'), { code: 'E_MINE' });
  },
};

export function make({ stateless = false, halfOpen = false } = {}) {
  const tcp = {
    framing: 'line',
    stateless,
    message(data, conn) {
      const [command, argument = ''] = data.toString().split(' ');
      return commands[command](argument, conn);
    },
  };
  const stateful = {
    async open(conn) {
      await sleep(5);
      conn.data = { count: 0 };
      conn.send('welcome');
    },
    drain: (conn) => conn.data.left > 0 && flood(conn),
    close(conn, error) {
      conn.send('to nobody');
      note('closed', { id: conn.data?.id, code: error?.code, failed: error !== undefined });
    },
  };
  async function end(conn) {
    await sleep(30);
    conn.end(`total ${conn.data.count}\n`);
  }
  return {
    init: attach,
    tcp: { ...tcp, ...(!stateless && stateful), ...(halfOpen && { end }) },
    stages: { upper: { handle: (text) => text.toUpperCase() } },
  };
}
