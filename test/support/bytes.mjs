// Test data. Apps import this too, so it loads nothing heavy.
import { createCipheriv, createHash } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';

export const KiB = 1024;
export const MiB = 1024 * KiB;

/** Returns a function that gives the next bytes of a seed's stream. Nothing repeats, so a misplaced buffer shows. */
export function noiseSource(seed = 0) {
  const key = createHash('sha256').update(String(seed)).digest();
  const cipher = createCipheriv('aes-256-ctr', key, Buffer.alloc(16));
  return (sizeBytes) => cipher.update(Buffer.alloc(sizeBytes));
}

export function noise(sizeBytes, seed) {
  return noiseSource(seed)(sizeBytes);
}

/** `noise(sizeBytes, seed)`, a piece at a time. */
export function* noisePieces(sizeBytes, pieceBytes, seed) {
  const next = noiseSource(seed);
  for (let left = sizeBytes; left > 0; left -= pieceBytes) yield next(Math.min(left, pieceBytes));
}

/** Length and checksum: compares like the bytes, and is short in a failure's report. */
export function digest(bytes) {
  return `${Buffer.byteLength(bytes)}:${createHash('sha1').update(bytes).digest('hex')}`;
}

export async function digestOfStream(pieces) {
  const hash = createHash('sha1');
  let sizeBytes = 0;
  for await (const piece of pieces) {
    hash.update(piece);
    sizeBytes += piece.length;
  }
  return `${sizeBytes}:${hash.digest('hex')}`;
}

export function concat(...parts) {
  return Buffer.concat(parts.flat().map((part) => Buffer.from(part)));
}

/** A chunked body. */
export function chunked(pieces, { extension = '', trailers = '' } = {}) {
  const chunks = pieces.map((piece) =>
    concat(`${Buffer.byteLength(piece).toString(16)}${extension}\r\n`, piece, '\r\n'),
  );
  return concat(chunks, `0\r\n${trailers}\r\n`);
}

export function range(count) {
  return [...Array(count).keys()];
}

/** Cuts `bytes` at `points`, taken modulo its length, and pauses at each cut so that the server reads it apart. */
export async function writeCut(client, bytes, points = range(bytes.length)) {
  let from = 0;
  for (const to of [...new Set(points.map((point) => point % bytes.length))].sort((a, b) => a - b)) {
    await client.write(bytes.subarray(from, to));
    await sleep(1);
    from = to;
  }
  await client.write(bytes.subarray(from));
}

/** Writes as fast as the peer reads. `sentBytes` shows how far that is. */
export function upload(client, pieces) {
  const progress = { sentBytes: 0 };
  progress.done = (async () => {
    for (const piece of pieces) {
      await client.write(piece);
      progress.sentBytes += piece.length;
    }
  })();
  return progress;
}
