// Standard output and error, which must neither end a server nor hold it up (native/io/standard_stream.h).
import { setTimeout as sleep } from 'node:timers/promises';
import { host } from '../bridge/host.js';

const CHECK_MS = 5;

type Done = () => void;

let stderrUsers = 0;

function writeTo(fd: 1 | 2, stream: NodeJS.WriteStream, holds: boolean): void {
  const send = (chunk: string | Uint8Array, encoding: BufferEncoding): boolean =>
    host.writeOutput(fd, typeof chunk === 'string' && encoding !== 'utf8' ? Buffer.from(chunk, encoding) : chunk);
  const whenReady = (done: Done): void =>
    host.writeOutput(fd, '') ? done() : void setTimeout(whenReady, CHECK_MS, done)[holds ? 'ref' : 'unref']();
  stream._write = (chunk: string | Uint8Array, encoding, done): void =>
    send(chunk, encoding) ? done() : whenReady(done);
  stream._writev = (chunks, done): void => {
    for (const { chunk, encoding } of chunks) send(chunk as string | Uint8Array, encoding);
    whenReady(done);
  };
}

/** For a program that calls serve(): the server's reports go there. Returns a function that gives it back. */
export function borrowStderr(): () => void {
  if (stderrUsers++ === 0) writeTo(2, process.stderr, true);
  return () => {
    if (--stderrUsers === 0) for (const name of ['_write', '_writev']) Reflect.deleteProperty(process.stderr, name);
  };
}

/**
 * From here on, what this thread writes needs no other thread's help, and outlives this one. `holds` says whether
 * output that waits for a slow reader keeps the thread alive.
 */
export function takeOverOutput(holds = true): void {
  stderrUsers++;
  writeTo(1, process.stdout, holds);
  writeTo(2, process.stderr, holds);
}

/** Resolves once the readers have taken what the process has written, or at `deadline()` by `performance.now()`. */
export async function outputDrained(deadline: () => number = () => Infinity): Promise<void> {
  while (host.heldOutputBytes(1) + host.heldOutputBytes(2) > 0 && performance.now() < deadline()) await sleep(CHECK_MS);
}
