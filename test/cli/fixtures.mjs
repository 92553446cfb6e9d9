import { once } from 'node:events';
import net from 'node:net';
import { scratch } from '../support/index.mjs';

export const hello = "export default { http: () => 'hello' };";

/** Options for `spawnCli` that run it in a folder which holds app.mjs and `files`. */
export function project(t, files = {}, env = {}) {
  return { cwd: scratch(t, { 'app.mjs': hello, ...files }), env };
}

/** A port that is taken until the test `t` ends. A server that tries it fails, which shows what it was told. */
export async function takenPort(t) {
  const holder = net.createServer().listen(0, '127.0.0.1');
  await once(holder, 'listening');
  t.teardown(() => void holder.close());
  return holder.address().port;
}

/** The command failed, said `pattern` on standard error, and printed no ready line. */
export function failsWith(t, { code, stdout, stderr }, pattern) {
  t.ok(code > 0, `exit code ${code}`);
  t.equal(stdout, '');
  t.match(stderr, pattern);
}
