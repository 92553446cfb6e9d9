// The side of a job that has the client. The handler's copy writes the reply, and this `res` only carries its bytes,
// so whatever concerns the connection stays Node's own: the order of pipelined replies, keep-alive, closing.
import type { IncomingMessage, ServerResponse } from 'node:http';
import { Socket } from 'node:net';
import type { Duplex, Readable } from 'node:stream';
import type { Description } from '../../bridge/run.js';
import { IpcChannel } from '../../ipc-channel.js';
import type { NodeResponse, NodeSocket } from '../../node-http/node-internals.js';
import { type LoopSocket, putOffEnd } from '../../node-http/socket.js';
import type { FromHandler, JobHead, Progress, ToHandler } from './messages.js';
import type { JobQueue, Waiting } from './queue.js';
import { applyState, readState } from './socket-state.js';

const jobsOn = new WeakMap<Socket, Set<SentJob>>();
/** The sockets of all jobs. */
const open = new Set<Duplex>();

/** Whether no copy has taken that request yet. */
export const awaitsCopy = (req: IncomingMessage): boolean =>
  [...(jobsOn.get(req.socket) ?? [])].some((job) => job.req === req && !job.isTaken);

/** For a process that exits, and first waits for the other copies: their handlers should know that the clients have gone. */
export function abandonJobs(): void {
  for (const socket of open) socket.destroy();
}

function fieldsOf(raw: string[]): string {
  let text = '';
  for (let at = 0; at < raw.length; at += 2) text += `${raw[at]}: ${raw[at + 1]}\r\n`;
  return `${text}\r\n`;
}

export interface Offloaded {
  queue: JobQueue;
  description: Description | undefined;
  /** The request has been answered here, with this status, and no copy has counted it. */
  onAnswered(status: number): void;
}

export class SentJob implements Waiting {
  isTaken = false;
  private readonly head: JobHead;
  private ipc: IpcChannel<ToHandler, FromHandler> | undefined;
  private progress: Progress | undefined;
  /** The reply has ended, or the job has failed. */
  private finished = false;
  private endsSocket = false;

  /** After an `upgrade` there is no `res`, and `rest` is what has come behind the head. */
  constructor(
    private readonly offloaded: Offloaded,
    readonly req: IncomingMessage,
    private readonly socket: NodeSocket,
    private readonly res: (ServerResponse & NodeResponse) | undefined,
    private readonly rest?: Buffer,
  ) {
    this.head = {
      type: 'head',
      text: `${req.method} ${req.url} HTTP/${req.httpVersion}\r\n${fieldsOf(req.rawHeaders)}`,
      description: offloaded.description,
      timeoutMs: socket.timeout ?? 0,
      state: readState(socket),
      bytesRead: socket.bytesRead,
      bytesWritten: socket.bytesWritten,
      continued: res?._sent100 === true,
      last: res?.maxRequestsOnConnectionReached === true,
    };
    // The handler's copy keeps this time, so that its own work does not count as idleness, as under Node.
    if (this.head.timeoutMs > 0) socket.setTimeout(0);
    SentJob.jobsOf(socket).add(this);
    if (!res) socket.on('error', () => {});
    offloaded.queue.add(this);
  }

  private static jobsOf(socket: NodeSocket): Set<SentJob> {
    const known = jobsOn.get(socket);
    if (known) return known;
    const jobs = new Set<SentJob>();
    jobsOn.set(socket, jobs);
    socket.once('close', () => jobs.forEach((job) => job.onClientGone()));
    socket.once('end', () => jobs.forEach((job) => job.onClientEnded()));
    // At shutdown, programs end each socket for which they have seen no `request`. This one is not idle.
    putOffEnd(socket as LoopSocket, () => {
      const busy = [...jobs].find((job) => job.res && job.res === socket._httpMessage && !job.finished);
      if (busy) busy.endsSocket = true;
      return busy !== undefined;
    });
    return jobs;
  }

  onOffered(fd: number): void {
    const ipc = new IpcChannel<ToHandler, FromHandler>(
      new Socket({ fd }),
      (message) => this.onMessage(message),
      () => this.onIpcClosed(),
    );
    (ipc.socket as Socket).unref();
    open.add(ipc.socket.once('close', () => open.delete(ipc.socket)));
    this.ipc = ipc;
    ipc.send(this.head);
    if (this.rest?.length) ipc.send({ type: 'data', bytes: this.rest, bytesRead: this.head.bytesRead });
    this.sendInput(ipc, this.res ? this.req : this.socket);
  }

  refuse(): void {
    this.answer(503, { 'Retry-After': 1 });
  }

  private sendInput(ipc: IpcChannel<ToHandler, FromHandler>, input: Readable): void {
    const chunked = this.res && /chunked\s*$/i.test(this.req.headers['transfer-encoding'] ?? '');
    const send = (...pieces: (string | Buffer)[]): boolean =>
      ipc.send({
        type: 'data',
        bytes: Buffer.concat(pieces.map((piece) => (Buffer.isBuffer(piece) ? piece : Buffer.from(piece, 'latin1')))),
        bytesRead: this.socket.bytesRead,
      });
    input.on('data', (bytes: Buffer) => {
      if (!(chunked ? send(`${bytes.length.toString(16)}\r\n`, bytes, '\r\n') : send(bytes))) input.pause();
    });
    input.on('end', () => {
      if (chunked) send(`0\r\n${fieldsOf(this.req.rawTrailers)}`);
      if (!this.res) ipc.send({ type: 'fin' });
    });
    for (const event of ['drain', 'close']) ipc.socket.on(event, () => input.resume());
  }

  private onMessage(message: FromHandler): void {
    const { socket } = this;
    switch (message.type) {
      case 'taken':
        this.isTaken = true;
        return this.offloaded.queue.remove(this, true);
      case 'state':
        return applyState(socket, message.state);
      case 'data':
        return this.write(message.bytes, message.progress);
      case 'finish':
        this.advance(message.progress);
        return this.endReply();
      case 'done':
        return void this.ipc?.socket.end();
      case 'fin':
        return void Reflect.apply(Socket.prototype.end, socket, []);
      case 'destroy':
        return this.hangUp(message.resets);
      case 'timeout':
        if (!socket.server.emit('timeout', socket) && !message.heard) socket.destroy();
    }
  }

  /** The next message waits until the kernel has these bytes, as the handler has been told that it does. */
  private write(bytes: Uint8Array, progress: Progress | undefined): void {
    const { res, ipc } = this;
    if (progress) this.advance(progress);
    ipc?.pause();
    const written = (): void => ipc?.resume();
    if (res) res._writeRaw(bytes, null, written);
    else this.socket.write(bytes, written);
  }

  private advance(progress: Progress): void {
    this.progress = progress;
    const res = this.res as ServerResponse & NodeResponse;
    res.statusCode = progress.status;
    res._header = `HTTP/1.1 ${progress.status}\r\n\r\n`;
    res._headerSent = true;
    res._last ||= progress.closes || this.endsSocket;
  }

  private endReply(): void {
    this.finished = true;
    if (this.head.timeoutMs > 0) this.socket.setTimeout(this.head.timeoutMs);
    this.res?.end();
  }

  /** If node:http has ended the socket in turn, it aborts the request next. A handler may be listening for the `end`. */
  private onClientEnded(): void {
    if (this.res && !this.finished && this.req.readableEnded && this.socket.writableEnded)
      this.ipc?.send({ type: 'fin' });
  }

  private onClientGone(): void {
    // What the client has sent in full is still the handler's to read, once it has had the whole reply.
    const isWhole = this.res
      ? this.finished && this.req.complete
      : this.socket.readableEnded && this.socket.writableEnded;
    if (!isWhole) this.drop();
  }

  private hangUp(resets: boolean): void {
    // A Unix socket cannot be reset.
    if (resets && this.head.description?.remote) this.socket.resetAndDestroy();
    else this.socket.destroy();
  }

  /** Unless the job is done, the handler's copy has died. */
  private onIpcClosed(): void {
    if (this.finished || this.socket.destroyed) return this.drop();
    if (this.res && !this.progress) return this.answer(502, {});
    this.drop();
    // Where only the end of the connection marks that of the reply, a clean one would pass half of it for the whole.
    this.hangUp(this.progress?.closes === true);
  }

  private answer(status: 502 | 503, headers: Record<string, number>): void {
    this.drop();
    this.offloaded.onAnswered(status);
    if (!this.res) {
      this.socket.write(`HTTP/1.1 ${status} Service Unavailable\r\nConnection: close\r\n\r\n`);
      // Nothing reads this socket, and no timeout watches it.
      return this.socket.destroySoon();
    }
    this.res.writeHead(status, { ...headers, 'Content-Length': 0, ...(this.endsSocket && { Connection: 'close' }) });
    this.endReply();
  }

  /** The handler's copy hears of it as the end of the job's socket. If it has not begun, it never does. */
  private drop(): void {
    this.finished = true;
    jobsOn.get(this.socket)?.delete(this);
    this.ipc?.socket.destroy();
    this.offloaded.queue.remove(this, false);
  }
}
