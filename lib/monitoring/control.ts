// The control socket, by which commands such as `pentaloop reload PID` reach a server. It is served by a thread that
// runs no handler. Messages are lines of JSON, which any two versions of Node agree on.
import { once } from 'node:events';
import { createServer, type Server, Socket } from 'node:net';
import { control } from '../bridge/control.js';
import { host } from '../bridge/host.js';
import { codedError } from '../errors.js';
import { report } from '../report.js';
import { clearTimeout, setTimeout } from '../timers.js';

export interface Call {
  args: unknown;
  /** One more piece of the answer. */
  send(piece: unknown): void;
  /** Aborts once the caller has gone. */
  signal: AbortSignal;
}

/** By name. Each ends its answer by returning. The message of what it throws is printed to the user. */
export type Commands = Record<string, ((call: Call) => unknown) | undefined>;

/** For any name that is not among the commands. */
export type OtherCommand = (name: string, call: Call) => unknown;

export type Answer = { piece: unknown } | { done: true } | { error: string; hasEnded?: boolean };

/** Another thread of the process has the socket, and may close it. */
const TAKEN_MS = 1000;

const served = new Set<{ commands: Commands; other: OtherCommand | undefined }>();
const callers = new Set<Socket>();
let listener: Server | undefined;
let nextTry: NodeJS.Timeout | undefined;

/** Its message is all that the user is shown. `hasEnded` says that what was asked is not there, or no longer. */
export const failed = (message: string, hasEnded = false): Error & { hasEnded: boolean } =>
  Object.assign(codedError('ERR_COMMAND_FAILED', message), { hasEnded });

function readLines<Message>(socket: Socket, onMessage: (message: Message) => void): void {
  let rest = '';
  socket.setEncoding('utf8').on('data', (text: string) => {
    if (!text.includes('\n')) return void (rest += text);
    const lines = (rest + text).split('\n');
    rest = lines.pop() as string;
    try {
      for (const line of lines) onMessage(JSON.parse(line) as Message);
    } catch (error) {
      socket.destroy(error as Error);
    }
  });
}

function answer(socket: Socket, owner: number | undefined): void {
  const { fd } = (socket as unknown as { _handle: { fd: number } })._handle;
  socket.on('error', () => {});
  if (control.peerOf(fd).uid !== owner) return void socket.destroy();
  callers.add(socket.once('close', () => callers.delete(socket)));
  const write = (line: Answer): void => void socket.write(`${JSON.stringify(line)}\n`);
  const run = async (name: string, args: unknown): Promise<unknown> => {
    const command = [...served].find(({ commands }) => Object.hasOwn(commands, name))?.commands[name];
    const other = [...served].find((each) => each.other)?.other ?? refuse;
    const gone = new AbortController();
    socket.once('close', () => gone.abort());
    const call: Call = { args, send: (piece) => write({ piece }), signal: gone.signal };
    return command ? command(call) : other(name, call);
  };
  readLines<{ name: string; args: unknown }>(socket.unref(), ({ name, args }) => {
    run(name, args).then(
      () => write({ done: true }),
      ({ message, hasEnded }: ReturnType<typeof failed>) => write({ error: message, hasEnded }),
    );
  });
}

function refuse(name: string): never {
  throw new Error(
    name === 'reload' || name === 'restart'
      ? 'This needs a program that was started with pentaloop run --supervise, and the PID of that command'
      : `The server ${process.pid} has no command ${name}`,
  );
}

function listen(): void {
  const onError = (error: NodeJS.ErrnoException): void => {
    if (error.code === 'EADDRINUSE') nextTry = setTimeout(listen, TAKEN_MS).unref();
    else report('commands cannot reach this server: %s', error.message);
  };
  // Callers see the socket as this user's, even after the program has called setuid().
  const owner = process.geteuid?.();
  try {
    const server = createServer((socket) => answer(socket, owner)).on('error', onError);
    listener = server.listen({ fd: control.listen(), exclusive: true }).unref();
  } catch (error) {
    onError(error as Error);
  }
}

/** Adds to this thread's commands, until the function that it returns is called. It keeps no process alive. */
export function serveCommands(commands: Commands, other?: OtherCommand): () => void {
  const entry = { commands, other };
  if (served.add(entry).size === 1) listen();
  return () => {
    if (!served.delete(entry) || served.size > 0) return;
    clearTimeout(nextTry);
    listener = void listener?.close();
    for (const socket of callers) socket.destroy();
  };
}

function connectTo(pid: number): Socket {
  const noServer = failed(`No server of pentaloop run or serve has the PID ${pid}`, true);
  let fd: number;
  try {
    fd = control.connect(pid);
  } catch (error) {
    const { code, message } = error as NodeJS.ErrnoException;
    throw code === 'ECONNREFUSED' || code === 'ENOENT' ? noServer : failed(`${pid} does not answer: ${message}`);
  }
  const peer = control.peerOf(fd);
  // Any process can take the name.
  const isThatProcess = peer.pid === pid || peer.pid === 0;
  if (isThatProcess && peer.uid === process.geteuid?.()) return new Socket({ fd });
  host.close(fd);
  throw isThatProcess ? failed(`The server ${pid} answers only its own user, whose id is ${peer.uid}`) : noServer;
}

/** Resolves once the server has done it, with the last piece of its answer. */
export async function askServer<Piece>(
  pid: number,
  name: string,
  args?: unknown,
  signal?: AbortSignal,
  onPiece: (piece: Piece) => void = () => {},
): Promise<Piece> {
  let piece!: Piece;
  const socket = connectTo(pid);
  let last: Answer = { error: `The server ${pid} has gone before it answered`, hasEnded: true };
  const giveUp = (): void => {
    if (!socket.destroyed) last = { error: `The server ${pid} does not answer. It may be suspended` };
    socket.destroy();
  };
  signal?.addEventListener('abort', giveUp);
  readLines<Answer>(socket, (line) => {
    if ('piece' in line) return onPiece((piece = line.piece as Piece));
    last = line;
    socket.destroy();
  });
  socket.write(`${JSON.stringify({ name, args })}\n`);
  if (signal?.aborted) giveUp();
  await once(socket, 'close').catch(() => {});
  signal?.removeEventListener('abort', giveUp);
  if ('error' in last) throw failed(last.error, last.hasEnded);
  return piece;
}

/** Keeps no process alive. Resolves once the server has answered or has gone, and with false if it was not there. */
export async function tellServer(pid: number, name: string, args: unknown): Promise<boolean> {
  try {
    const socket = connectTo(pid).unref();
    socket.on('data', () => socket.destroy()).write(`${JSON.stringify({ name, args })}\n`);
    await once(socket, 'close').catch(() => {});
    return true;
  } catch {
    return false;
  }
}
