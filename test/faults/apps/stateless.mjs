import { attach, block, note } from '../../support/probe.mjs';

/** Holds the worker once this message is finished, and before the next is claimed. */
async function leave(conn, how) {
  conn[how]();
  // A tick that a microtask asks for comes after all microtasks.
  queueMicrotask(() => process.nextTick(block, how));
}

export default {
  init: attach,
  tcp: {
    framing: 'line',
    stateless: true,
    message(data, conn) {
      const id = data.toString();
      note('ran', { id });
      if (id === 'end' || id === 'destroy') return leave(conn, id);
      if (id.startsWith('stuck')) block(id);
      return id;
    },
  },
};
