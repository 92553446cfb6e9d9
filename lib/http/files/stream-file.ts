// Files that the worker has to open itself: for a client of another machine, or with fewer rights than its loop has.
import { constants, type FileHandle, open } from 'node:fs/promises';
import { constants as system } from 'node:os';
import { Readable } from 'node:stream';
import { BodyType } from '../../bridge/layout.js';
import { routes } from '../../bridge/routes.js';
import type { NamedFile } from '../../bridge/sender.js';
import type { Exchange } from '../exchange.js';
import type { OnError } from '../failure.js';
import { ReplyHead } from '../reply-head.js';
import { ReplyStream } from '../stream.js';

const { ENOENT } = system.errno;
const PIECE_BYTES = 256 * 1024;

/** Or else -errno. */
async function openToRead(path: Buffer): Promise<FileHandle | number> {
  if (path.includes(0)) return -ENOENT;
  // Without O_NONBLOCK, opening a FIFO would wait for a writer.
  const flags = constants.O_RDONLY | constants.O_NONBLOCK | constants.O_NOCTTY;
  return open(path, flags).catch((error: { errno: number }) => error.errno);
}

/** The status by which to refuse a file of a folder, unless this worker may read it. All else is the loop's to judge. */
export async function checkRights(root: string, folder: NonNullable<NamedFile['folder']>): Promise<number | undefined> {
  const rest = folder.path
    .slice(folder.restAt)
    .replace(/%([\da-f]{2})/gi, (_, hex: string) => String.fromCharCode(parseInt(hex, 16)));
  if (rest.split('/').includes('..')) return 404;
  const name = Buffer.from(rest.endsWith('/') ? rest + folder.index : rest, 'latin1');
  const file = await openToRead(Buffer.concat([Buffer.from(root), name]));
  return typeof file === 'number' ? (routes.describeOpenFile(file, 0, '', '', '', false) as number) : void file.close();
}

/** Begins the reply, or else returns the status by which to refuse. */
export async function streamFile(
  exchange: Exchange,
  given: ReplyHead,
  { root, type, conditions, isGet }: NamedFile,
  headOnly: boolean,
  onError: OnError,
): Promise<number | undefined> {
  const file = await openToRead(Buffer.from(root));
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
