// What the apps' routes do. The query says how heavy a request is, and the reply where it ran.
import { setTimeout as sleep } from 'node:timers/promises';
import { attach, block, gate, note } from '../../support/probe.mjs';

const sleeper = new Int32Array(new SharedArrayBuffer(4));
let place;

export function init(context) {
  attach(context);
  place = context.pool ? 'pool' : 'loop';
}

const queryOf = (url) => Object.fromEntries(new URL(url, 'http://test').searchParams);

export function work(url) {
  const { ms, until, id, exit } = queryOf(url);
  if (id) note('ran', { id, place });
  if (exit) process.exit(1);
  if (ms) Atomics.wait(sleeper, 0, 0, Number(ms));
  if (until) block(until);
  return place;
}

export async function afterAwait(url) {
  const { after } = queryOf(url);
  if (after) note('waits', { after });
  await (after ? gate(after) : sleep(1));
  return work(url);
}

export async function betweenAwaits(url) {
  const reply = await afterAwait(url);
  await sleep(1);
  return reply;
}

/** Many short microtasks are one long stretch. */
export async function inPieces(url) {
  const { ms = 0 } = queryOf(url);
  for (let piece = 0; piece < 2 * ms; piece++) await Atomics.wait(sleeper, 0, 0, 0.5);
  return place;
}
