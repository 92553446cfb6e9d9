import assert from 'node:assert/strict';
import { connect } from '../support/index.mjs';

/** A connection to apps/tcp.mjs that has been welcomed, and that the journal knows as `id`. */
export async function greeted(t, server, id = 'anyone') {
  const client = await connect(t, server);
  client.write(`name ${id}\n`);
  assert.deepEqual(await lines(client, 2), ['welcome', id]);
  return client;
}

export async function lines(client, count) {
  const found = [];
  while (found.length < count) found.push(await client.line());
  return found;
}

export function ask(client, text) {
  client.write(`${text}\n`);
  return client.line();
}
