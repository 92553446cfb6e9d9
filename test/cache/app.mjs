// Replies as its request's X-Reply says, and notes each call.
import { KiB, noise, noisePieces } from '../support/bytes.mjs';
import { attach, block, gate, note } from '../support/probe.mjs';

let calls = 0;

async function* piecesOf({ sizeBytes, cutAt, pauseAt }) {
  yield* noisePieces(sizeBytes, 16 * KiB, 'body');
  if (pauseAt) await gate(pauseAt);
  if (cutAt) {
    await gate(cutAt);
    throw Object.assign(new Error('cut'), { stack: 'the test cuts this reply' });
  }
}

async function reply(req) {
  const wanted = JSON.parse(req.header('x-reply') ?? '{}');
  const call = ++calls;
  note('call', { url: req.url, tag: req.header('if-none-match'), user: req.header('x-user') });
  if (wanted.gate) await gate(wanted.gate);
  if (wanted.block) block(wanted.block);
  if (wanted.exit) process.exit(1);
  const { status, headers, sizeBytes, streamed, text = `call ${call}` } = wanted;
  return { status, headers, body: streamed ? piecesOf(wanted) : sizeBytes ? noise(sizeBytes, 'body') : text };
}

export const make = (guarded) => ({
  init: attach,
  before: guarded ? (req) => (note('guard'), req.header('x-key') ? undefined : { status: 401 }) : undefined,
  routes: { '/assets/health': 'fine', '/open': { handle: reply, skipBefore: true } },
  http: reply,
});

export default make(false);
