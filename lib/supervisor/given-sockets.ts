// The sockets of socket activation.
import { type AddressInfo, Socket } from 'node:net';
import { processes } from '../bridge/processes.js';

export interface GivenSocket {
  fd: number;
  /** Undefined for a Unix socket. */
  address: AddressInfo | undefined;
}

/** It also makes the socket non-blocking, which systemd does not. */
export function openGiven(fd: number): GivenSocket {
  const socket = new Socket({ fd: processes.duplicate(fd), readable: false, writable: false });
  const address = socket.address();
  socket.destroy();
  return { fd, address: 'port' in address ? address : undefined };
}
