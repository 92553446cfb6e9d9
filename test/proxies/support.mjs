// Runs a real proxy on the configuration that docs/deployment.md shows, with only its addresses changed.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import fs from 'node:fs';
import path from 'node:path';
import { freePort, lacking, ownHost as host, request, root, scratch, until } from '../support/index.mjs';

const manual = fs.readFileSync(path.join(root, 'docs/deployment.md'), 'utf8');

const proxies = {
  // The example belongs inside `http`.
  nginx: {
    complete: (example) => `
      daemon off; master_process off; pid nginx.pid; error_log stderr crit;
      events {}
      http {
        access_log off;
        ${['client_body', 'proxy', 'fastcgi', 'uwsgi', 'scgi'].map((name) => `${name}_temp_path .;`).join(' ')}
        ${example}
      }`,
    args: (dir) => ['-e', 'stderr', '-p', dir, '-c', 'config'],
  },
  // With quicker checks, and with both versions of the PROXY protocol.
  haproxy: {
    complete: (example) =>
      example.replace('default-server check', '$& inter 200ms rise 1').replace('send-proxy-v2', 'send-proxy'),
    args: (dir) => ['-db', '-q', '-f', path.join(dir, 'config')],
  },
};

export const skipWithout = (program) =>
  process.platform === 'linux' ? lacking(program) : 'only Linux has all of 127.0.0.0/8';

/** Puts `program` in front of two servers on `ownHost`. Returns where it listens. */
export async function startProxy(t, program, servers) {
  const front = { host, port: await freePort(host) };
  const places = [front, ...servers].map(({ port }) => `${host}:${port}`);
  const [, shown] = new RegExp(`\`\`\`${program}\\n(.*?)\`\`\``, 's').exec(manual);
  const example = shown
    .replace(/\b10\.0\.0\.([12]):3000/g, (_, number) => places[number])
    .replace(/(listen|bind) :?80\b/, `$1 ${places[0]}`);
  const addresses = [...example.matchAll(/^ *(?:listen(?= \d)|bind|server(?: [a-z]\b)?) ([^\s;{]+)/gm)];
  const strange = addresses.find(([, address]) => !places.includes(address));
  if (strange) throw new Error(`The example has an address that is not this test's: ${strange[0]}`);

  const { complete, args } = proxies[program];
  const dir = scratch(t, { config: complete(example) });
  const env = { PATH: `${process.env.PATH}:/usr/sbin` };
  const proxy = spawn(program, args(dir), { env, stdio: ['ignore', 'ignore', 'inherit'] });
  await once(proxy, 'spawn');
  t.teardown(() => proxy.kill('SIGKILL') && once(proxy, 'exit'));
  await until(async () => (await request(front, '/health').catch(() => {}))?.status === 200, `${program} to start`);
  return front;
}
