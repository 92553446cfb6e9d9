// A program's shutdown ends its WebSockets and event streams, or `close()` would wait for ever. It runs only in the
// first copy, so those of any other copy are ended here.
import type { Server } from 'node:http';
import type { Socket } from 'node:net';
import { setInterval } from '../../timers.js';

const CHECK_MS = 20;
/** An event stream that still sends may be a reply with an end, such as a language model's. */
const QUIET_MS = 1000;

type HttpSocket = Socket & { parser?: unknown; _httpMessage?: { _header: string | null } | null };

export class Connections {
  private readonly sockets = new Set<HttpSocket>();
  private readonly servers = new Set<Server>();

  constructor(private readonly graceMs: number) {}

  follow(server: Server): void {
    if (this.servers.has(server)) return;
    this.servers.add(server);
    const { sockets } = this;
    function forget(this: Socket): void {
      sockets.delete(this);
    }
    server.on('connection', (socket) => sockets.add(socket.on('close', forget)));
  }

  /** With `idleToo`, a connection that is kept alive also ends, once it has had its reply. */
  endLasting(idleToo: boolean): void {
    const lastSent = new WeakMap<Socket, { bytes: number; atMs: number }>();
    let atMs = 0;
    setInterval(() => {
      atMs += CHECK_MS;
      if (idleToo) for (const server of this.servers) server.closeIdleConnections();
      for (const socket of this.sockets) {
        const known = lastSent.get(socket);
        const last = known?.bytes === socket.bytesWritten ? known : { bytes: socket.bytesWritten, atMs };
        lastSent.set(socket, last);
        const isStream = /^content-type: *text\/event-stream/im.test(socket._httpMessage?._header ?? '');
        // The other half is for what the first copy does once its server has closed.
        const isOver = atMs - last.atMs >= QUIET_MS || atMs >= this.graceMs / 2;
        // node:http takes its parser off a socket that it hands over.
        if (socket.parser === null || (isStream && isOver)) socket.destroy();
      }
    }, CHECK_MS).unref();
  }
}
