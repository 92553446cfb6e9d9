// Two instances behind a real proxy, with the settings of docs/deployment.md.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import path from 'node:path';
import t from 'tap';
import { digest, freePort, lacking, request, scratch, start, traffic, until } from '../support/index.mjs';

const app = new URL('./apps/who.mjs', import.meta.url);
// Loopback addresses of this process's own, so that nobody takes a port while its instance is down.
const subnet = `127.${64 + (process.pid >> 16)}.${(process.pid >> 8) & 255}`;
const host = `${subnet}.${process.pid & 255}`;
const clientAddress = '127.0.0.2';

const nginx = (front, backends) => `
  daemon off; master_process off; pid nginx.pid; error_log stderr crit;
  events {}
  http {
    access_log off;
    ${['client_body', 'proxy', 'fastcgi', 'uwsgi', 'scgi'].map((name) => `${name}_temp_path .;`).join(' ')}
    upstream app { ${backends.map((backend) => `server ${backend} max_fails=0;`).join(' ')} keepalive 64; }
    server {
      listen ${front};
      location / {
        proxy_pass http://app;
        proxy_http_version 1.1;
        proxy_set_header Connection "";
        proxy_set_header Host $host;
        proxy_set_header X-Forwarded-For $remote_addr;
      }
    }
  }`;

const haproxy = (front, backends) => `
defaults
  mode http
  timeout connect 5s
  timeout client 60s
  timeout server 60s
  retries 3
  option redispatch 1
  retry-on conn-failure empty-response
listen app
  bind ${front}
  balance roundrobin
  option httpchk GET /health
  default-server check inter 200ms rise 1
  server a ${backends[0]} send-proxy
  server b ${backends[1]} send-proxy-v2
`;

const proxies = {
  nginx: { configure: nginx, args: (dir) => ['-e', 'stderr', '-p', dir, '-c', 'config'], reports: 'forwardedFor' },
  haproxy: { configure: haproxy, args: (dir) => ['-db', '-q', '-f', path.join(dir, 'config')], reports: 'address' },
};

for (const [program, { configure, args, reports }] of Object.entries(proxies)) {
  const skip = process.platform === 'linux' ? lacking(program) : 'only Linux has all of 127.0.0.0/8';
  await t.test(`a rolling restart behind ${program}`, { skip }, async (t) => {
    const launch = (name, model, port) =>
      start(t, app, { host, port, model, workers: 2, data: { name }, proxyProtocol: program === 'haproxy' });
    const old = await Promise.all([launch('old 0', 'symped', 0), launch('old 1', 'amped', 0)]);
    const front = { host, port: await freePort(host), localAddress: clientAddress };
    const backends = old.map(({ port }) => `${host}:${port}`);
    const dir = scratch(t, { config: configure(`${host}:${front.port}`, backends) });
    const env = { PATH: `${process.env.PATH}:/usr/sbin` };
    const proxy = spawn(program, args(dir), { env, stdio: ['ignore', 'ignore', 'inherit'] });
    await once(proxy, 'spawn');
    t.teardown(() => proxy.kill('SIGKILL') && once(proxy, 'exit'));
    await until(async () => (await request(front, '/health').catch(() => {}))?.status === 200, `${program} to start`);

    const body = 'é'.repeat(200_000);
    t.equal(digest((await request(front, '/', { body })).json.body), digest(body), 'a body passes both ways');

    const load = traffic(t, front, () => '/?ms=5', { clients: 8 });
    const serving = (name) => until(() => load.results.some(({ text }) => text?.includes(name)), `${name} to serve`);
    await Promise.all([serving('old 0'), serving('old 1')]);
    for (const [index, server] of old.entries()) {
      const { model, port } = server;
      await server.close();
      await load.advance(40);
      await launch(`new ${index}`, model, port);
      await serving(`new ${index}`);
    }
    const results = await load.stop();
    t.same(
      results.filter(({ status }) => status !== 200),
      [],
      `none of ${results.length} requests failed`,
    );
    t.same([...new Set(results.map(({ text }) => JSON.parse(text)[reports]))], [clientAddress], "the client's address");
  });
}
