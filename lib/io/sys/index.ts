// pentaloop/sys: the parts that the models are built from. See docs/io.md.
export { BufferRing } from './buffer-ring.js';
export { cpus, features, now, pin } from './machine.js';
export { Events, Poller } from './poller.js';
export { Queue } from './queue.js';
export {
  accept,
  close,
  connect,
  listen,
  localAddress,
  read,
  remoteAddress,
  sendfile,
  setOptions,
  shutdown,
  socketError,
  WOULD_BLOCK,
  write,
  writev,
} from './sockets.js';
export type { Address, ConnectOptions, ListenOptions, SocketOptions } from './sockets.js';
