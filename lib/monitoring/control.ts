// The control socket, by which commands such as `pentaloop reload PID` reach a server. It is served by a thread that
// runs no handler. Messages are lines of JSON, which any two versions of Node agree on.
import { once } from 'node:events';
import { createServer, Socket } from 'node:net';
import { control } from '../bridge/control.js';
import { host } from '../bridge/host.js';
import { codedError } from '../errors.js';
import { report } from '../report.js';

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

type Line = { piece: unknown } | { done: true } | { error: string };

const failed = (message: string): Error => codedError('ERR_COMMAND_FAILED', message);

function readLines<Message>(socket: Socket, onMessage: (message: Message) => void): void {
  let rest = '';
  socket.setEncoding('utf8').on('data', (text: string) => {
    const lines = (rest + text).split('\n');
    rest = lines.pop() as string;
    try {
      for (const line of lines) onMessage(JSON.parse(line) as Message);
    } catch (error) {
      socket.destroy(error as Error);
    }
  });
}

function answer(socket: Socket, commands: Commands, other: OtherCommand): void {
  const { fd } = (socket as unknown as { _handle: { fd: number } })._handle;
  socket.on('error', () => {});
  if (control.peerOf(fd).uid !== process.geteuid?.()) return void socket.destroy();
  const write = (line: Line): void => void socket.write(`${JSON.stringify(line)}\n`);
  const run = async (name: string, args: unknown): Promise<unknown> => {
    const command = Object.hasOwn(commands, name) ? commands[name] : undefined;
    const gone = new AbortController();
    socket.once('close', () => gone.abort());
    const call: Call = { args, send: (piece) => write({ piece }), signal: gone.signal };
    return command ? command(call) : other(name, call);
  };
  readLines<{ name: string; args: unknown }>(socket.unref(), ({ name, args }) => {
    run(name, args).then(
      () => write({ done: true }),
      (error: Error) => write({ error: error.message }),
    );
  });
}

function refuse(name: string): never {
  throw new Error(`The server ${process.pid} has no command ${name}`);
}

/** Once in a process. It does not keep that alive. */
export function serveCommands(commands: Commands, other: OtherCommand = refuse): void {
  const onError = (error: Error): void => report('commands cannot reach this server: %s', error.message);
  try {
    createServer((socket) => answer(socket, commands, other))
      .on('error', onError)
      .listen({ fd: control.listen(), exclusive: true })
      .unref();
  } catch (error) {
    onError(error as Error);
  }
}

function connectTo(pid: number): Socket {
  const noServer = failed(`No server of pentaloop run or serve has the PID ${pid}`);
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

/** Resolves once the server has done it. */
export async function askServer(
  pid: number,
  name: string,
  args?: unknown,
  onPiece: (piece: unknown) => void = () => {},
  signal?: AbortSignal,
): Promise<void> {
  const socket = connectTo(pid);
  signal?.addEventListener('abort', () => socket.destroy());
  let last: Line = { error: `The server ${pid} has gone before it answered` };
  readLines<Line>(socket, (line) => {
    if ('piece' in line) return onPiece(line.piece);
    last = line;
    socket.destroy();
  });
  socket.write(`${JSON.stringify({ name, args })}\n`);
  await once(socket, 'close').catch(() => {});
  if ('error' in last) throw failed(last.error);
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
