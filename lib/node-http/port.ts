// Turns the connections of one server's loop into sockets, and gives them to the server as node:net would.
import { type PortConfig, PortEvent, PortLink } from '../bridge/run.js';
import type { TlsContext } from '../bridge/tls.js';
import { accept, admits, onSecured, type Target } from './announce.js';
import { type HandleOwner, LoopHandle } from './handle.js';

export class Port implements HandleOwner {
  readonly link: PortLink;
  readonly secure: boolean;
  private readonly handles: (LoopHandle | undefined)[] = [];
  private listenerHolds = true;
  private activeCount = 0;

  constructor(
    private readonly target: Target,
    config: PortConfig,
  ) {
    this.secure = target.tls !== undefined;
    this.link = new PortLink(config, (event, slot) => this.onEvent(event, slot));
  }

  /** Whether the listener keeps the process alive. */
  hold(on: boolean): void {
    this.listenerHolds = on;
    this.link.native.keepAlive(on || this.activeCount > 0);
  }

  present(credentials: TlsContext): void {
    this.link.native.present(credentials);
  }

  stopListening(): void {
    this.link.native.stopListening();
    this.hold(false);
  }

  /** Gives the supervisor the connections that are between two requests. To the program, they have closed. */
  handOnIdle(): void {
    this.handles.forEach((handle, slot) => {
      if (handle && !handle.socket._httpMessage && this.link.native.handOn(slot)) handle.socket.destroy();
    });
  }

  countActive(change: number): void {
    this.activeCount += change;
    if (!this.listenerHolds) this.hold(false);
  }

  forget(slot: number): void {
    this.handles[slot] = undefined;
  }

  private onEvent(event: PortEvent, slot: number): void {
    const handle = this.handles[slot];
    if (handle === undefined) return event === PortEvent.Accepted ? this.accept(slot) : undefined;
    const { scope } = handle;
    switch (event) {
      case PortEvent.Data:
        return scope.runInAsyncScope(handle.onData, handle, this.link);
      case PortEvent.Ended:
        return scope.runInAsyncScope(handle.onEnded, handle);
      case PortEvent.Drained:
        return scope.runInAsyncScope(handle.onDrained, handle);
      case PortEvent.Secured:
        return scope.runInAsyncScope(onSecured, undefined, this.target, handle);
      case PortEvent.Closed:
        return scope.runInAsyncScope(this.onClosed, this, handle);
    }
  }

  private accept(slot: number): void {
    const handle = (this.handles[slot] = new LoopHandle(this, slot));
    handle.scope.runInAsyncScope(() => {
      if (!admits(this.target.server, handle)) return handle.close();
      accept(this.target, handle, false);
    });
  }

  private onClosed(handle: LoopHandle): void {
    const { error } = this.link;
    handle.onClosed(error, this.target.tls?.handshakeError(handle, error, this.link.takeInput().toString()));
  }
}
