import { once } from 'node:events';
import net from 'node:net';

/** A loopback address of this process's own, on which no other test takes a port. Only Linux has all of 127.0.0.0/8. */
export const ownHost =
  process.platform === 'linux'
    ? `127.${64 + (process.pid >> 16)}.${(process.pid >> 8) & 255}.${process.pid & 255}`
    : '127.0.0.1';

/** For a program that cannot pick its own. Except on `ownHost`, another test may be given the same port meanwhile. */
export async function freePort(host) {
  const server = net.createServer().listen(0, host);
  await once(server, 'listening');
  const { port } = server.address();
  await new Promise((resolve) => server.close(resolve));
  return port;
}
