import { connect } from '../../support/index.mjs';

export const faultyApp = new URL('faulty.mjs', import.meta.url);
export const stagedApp = new URL('staged.mjs', import.meta.url);
export const statelessApp = new URL('stateless.mjs', import.meta.url);
export const plainApp = new URL('plain.mjs', import.meta.url);

/** Blocks a worker of faulty.mjs until the gate `id` opens. Resolves, once it is stuck, with its note and `reply`. */
export async function stick(t, { server, journal }, id, how = 'sync') {
  const client = await connect(t, server);
  const reply = client.request(`/stuck/${how}?id=${id}`);
  // A test that ends without the reply has not failed for that.
  reply.catch(() => {});
  t.teardown(() => journal.open(id));
  return { ...(await journal.seen('stuck', { id })), reply };
}

/** Sends each target on a connection of its own. `replies` grows as they are answered. */
export async function scatter(t, server, targets) {
  const clients = await Promise.all(targets.map(() => connect(t, server)));
  const replies = [];
  const done = Promise.all(
    targets.map(async (target, index) => {
      const reply = Object.assign(await clients[index].request(target), { target });
      replies.push(reply);
      return reply;
    }),
  );
  done.catch(() => {});
  return { clients, replies, done };
}
