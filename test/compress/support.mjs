import zlib from 'node:zlib';
import { request } from '../support/index.mjs';

const DECODERS = { gzip: 'createGunzip', br: 'createBrotliDecompress', zstd: 'createZstdDecompress' };

export const encodings = Object.keys(DECODERS).filter((name) => zlib[DECODERS[name]]);
export const decoderOf = (encoding) => zlib[DECODERS[encoding]]();

/** A reply with its `encoding`, and with `plain`, the text that its body stands for. */
export async function ask(server, target, accepted, { method, ...more } = {}) {
  const headers = accepted === undefined ? more : { 'Accept-Encoding': accepted, ...more };
  const reply = await request(server, target, { method, headers });
  const encoding = reply.headers['content-encoding'];
  const pieces = encoding && reply.body.length > 0 ? await decoderOf(encoding).end(reply.body).toArray() : [reply.body];
  return { ...reply, encoding, plain: String(Buffer.concat(pieces)) };
}
