// A file for a client of another machine, which no loop of this one can send.
import { constants, open } from 'node:fs/promises';
import { Readable } from 'node:stream';
import { BodyType } from '../../bridge/layout.js';
import { routes } from '../../bridge/routes.js';
import type { NamedFile } from '../../bridge/sender.js';
import type { Exchange } from '../exchange.js';
import type { OnError } from '../failure.js';
import { ReplyHead } from '../reply-head.js';
import { ReplyStream } from '../stream.js';

const PIECE_BYTES = 256 * 1024;

/** Begins the reply, or else returns the status by which to refuse. */
export async function streamFile(
  exchange: Exchange,
  given: ReplyHead,
  { root, type, conditions, isGet }: NamedFile,
  headOnly: boolean,
  onError: OnError,
): Promise<number | undefined> {
  if (root.includes('\0')) return 404;
  // Without O_NONBLOCK, opening a FIFO would wait for a writer.
  const file = await open(root, constants.O_RDONLY | constants.O_NONBLOCK | constants.O_NOCTTY).catch(
    (error: { errno: number }) => error.errno,
  );
  const isOpen = typeof file !== 'number';
  const found = routes.describeOpenFile(isOpen ? file.fd : file, given.status, given.text, type, conditions, isGet);
  const sends = isOpen && typeof found !== 'number' && found.length > 0;
  if (isOpen && !sends) await file.close();
  if (typeof found === 'number') return found;
  const { status, start, length, headers } = found;
  const head = Object.assign(new ReplyHead(status), { text: headers.toString('latin1'), flags: given.flags, length });
  const range = { start, end: start + length - 1, highWaterMark: PIECE_BYTES };
  const body = sends ? file.createReadStream(range) : Readable.from([]);
  const stream = new ReplyStream(exchange, { head, type: BodyType.None, body }, body, onError);
  if (headOnly || status === 204 || status === 304) stream.skip();
  else void stream.run();
  return undefined;
}
