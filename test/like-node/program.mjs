// An ordinary Node program, with a server for each scene of one group.
import { listening, logOf } from './support.mjs';
import { table } from './table.mjs';

const given = JSON.parse(process.env.GIVEN);
const servers = [];
const ports = {};
for (const [name, scene] of Object.entries(table[process.argv[2]])) {
  const server = await listening(scene.server(logOf(given.dir, name).add, given));
  servers.push(server);
  ports[name] = server.address().port;
}
process.once('SIGTERM', () => servers.forEach((server) => server.close()));
logOf(given.dir, 'copies').add(ports);
