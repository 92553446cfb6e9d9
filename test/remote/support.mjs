// Brokers, nodes and fronts. All of them are on loopback, and end with their test.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import fs from 'node:fs';
import path from 'node:path';
import { connect } from '@nats-io/transport-node';
import { Journal, lacking, scratch, spawnCli, start, until } from '../support/index.mjs';

export const skip = lacking('nats-server');
export const app = new URL('app.mjs', import.meta.url);

/** `config` is more of nats-server's configuration. `kill()` and `restart()` keep the port. */
export async function startBroker(t, config = '') {
  const file = path.join(scratch(t, { 'nats.conf': config || 'debug: false' }), 'nats.conf');
  const env = { PATH: `${process.env.PATH}:/usr/sbin` };
  let child, ended;
  const broker = {
    port: -1,
    log: '',
    async restart() {
      broker.log = '';
      child = spawn('nats-server', ['-c', file, '-a', '127.0.0.1', '-p', broker.port], { env, stdio: 'pipe' });
      ended = once(child, 'close');
      child.stderr.on('data', (text) => (broker.log += text));
      await until(() => broker.log.includes('Server is ready') || child.exitCode !== null, 'nats-server to start');
      if (child.exitCode !== null) throw new Error(`nats-server did not start\n${broker.log}`);
      broker.port = Number(/client connections on 127.0.0.1:(\d+)/.exec(broker.log)[1]);
      broker.url = `nats://127.0.0.1:${broker.port}`;
    },
    reload: (text) => (fs.writeFileSync(file, text), child.kill('SIGHUP')),
    signal: (name) => child.kill(name),
    kill: () => (child.kill('SIGKILL'), ended),
  };
  t.teardown(broker.kill);
  await broker.restart();
  return broker;
}

/** Subscribes as a monitoring tool would, and answers nothing. The list grows with what it hears. */
export async function watch(t, url, subject) {
  const nats = await connect({ servers: url });
  t.teardown(() => nats.close());
  const messages = [];
  nats.subscribe(subject, { callback: (_, message) => messages.push(message) });
  await nats.flush();
  return messages;
}

export async function routePortOf(broker) {
  return Number((await until(() => /route connections on 127.0.0.1:(\d+)/.exec(broker.log), 'the port for routes'))[1]);
}

export async function startCluster(t, size) {
  const brokers = [];
  let routes = '';
  while (brokers.length < size) {
    const broker = await startBroker(t, `cluster { name: test, listen: "127.0.0.1:-1", routes: [${routes}] }`);
    routes += `"nats://127.0.0.1:${await routePortOf(broker)}",`;
    brokers.push(broker);
  }
  const routed = ({ log }) => (log.match(/Route connection created/g) ?? []).length >= size - 1;
  await until(() => brokers.every(routed), 'the cluster to form');
  return brokers;
}

/** Runs `pentaloop stage` with `options` as its config file, and does not wait for it. */
export function spawnNode(t, file, stages, options, args = []) {
  const config = path.join(scratch(t, { 'config.json': JSON.stringify(options) }), 'config.json');
  return spawnCli(t, ['stage', String(file), ...stages, '--config', config, ...args]);
}

/** Waits for its ready line too, and adds `adminUrl`. */
export async function startNode(t, ...rest) {
  const node = spawnNode(t, ...rest);
  await until(() => node.stdout.includes('\n') || node.done, 'the ready line');
  if (node.done) throw new Error(`the node has ended\n${node.stderr}`);
  return Object.assign(node, { adminUrl: /admin on (\S+)/.exec(node.stderr)?.[1] });
}

/** A front for app.mjs that sends `work` away, and `addNode(name, options)`, which starts a node for it. */
export async function startSystem(t, url, { broker: more, file = app, ...options } = {}) {
  const journal = new Journal(t);
  const broker = { url, stages: ['work'], ...more };
  const data = (name) => ({ journal: journal.dir, name });
  const server = await start(t, file, { workers: 1, broker, data: data('front'), ...options });
  const addNode = (name, own, args) => startNode(t, file, ['work'], { broker, data: data(name), ...own }, args);
  return { server, journal, addNode };
}

/** The ids that were noted as `ran` more than once. */
export function ranTwice(journal) {
  const seen = new Set();
  return journal.all('ran').flatMap(({ id }) => (seen.has(id) ? id : (seen.add(id), [])));
}
