// Takes over listen(). Node still reads the arguments, binds the socket and reports the errors; only the step from a
// bound socket to a listening one is ours.
import { Server } from 'node:net';
import type { ListenArguments, ListenHandle, NodeServer } from './node-internals.js';

/** How Node would listen, on whatever the arguments say. `onHandle` gets the bound socket, just before it listens. */
export type Bind = (args: ListenArguments, onHandle?: (handle: ListenHandle) => void) => void;

export function interceptListen(listen: (server: NodeServer, args: ListenArguments, bind: Bind) => void): void {
  const prototype = Server.prototype as NodeServer;
  const setUp = prototype._listen2;
  prototype._listen2 = function (this: NodeServer, ...given: ListenArguments): void {
    listen(this, given, (args, onHandle) => {
      if (!onHandle) return setUp.apply(this, args);
      const restore = (value: ListenHandle | null): unknown =>
        Object.defineProperty(this, '_handle', { value, writable: true, enumerable: true, configurable: true });
      // Node makes the handle, stores it and listens in one call.
      Object.defineProperty(this, '_handle', {
        configurable: true,
        get: () => null,
        set(handle: ListenHandle) {
          restore(handle);
          onHandle(handle);
        },
      });
      try {
        setUp.apply(this, args);
      } finally {
        restore(this._handle);
      }
    });
  };
}
