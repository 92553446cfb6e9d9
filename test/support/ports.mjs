import { once } from 'node:events';
import net from 'node:net';

/** For a program that cannot pick its own. Another test may be given the same port meanwhile. */
export async function freePort(host) {
  const server = net.createServer().listen(0, host);
  await once(server, 'listening');
  const { port } = server.address();
  await new Promise((resolve) => server.close(resolve));
  return port;
}
