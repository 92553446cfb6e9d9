// Turns a subject into a running server.
import { once } from 'node:events';
import { connect, createServer } from 'node:net';
import { setTimeout as sleep } from 'node:timers/promises';
import { launch, outputOf, scratchDir } from './processes.mjs';
import { usageOf } from './usage.mjs';

const HOST = '127.0.0.1';
const START_LIMIT_MS = 20_000;

/** @returns {Promise<number>} */
async function freePort() {
  const probe = createServer().listen(0, HOST);
  await once(probe, 'listening');
  const { port } = probe.address();
  await once(probe.close(), 'close');
  return port;
}

/**
 * @param {number} port
 * @returns {Promise<boolean>}
 */
function accepts(port) {
  const socket = connect(port, HOST);
  return once(socket, 'connect')
    .then(() => true)
    .catch(() => false)
    .finally(() => socket.destroy());
}

/**
 * @param {string} name
 * @param {import('./types.mjs').Subject} subject
 * @param {{ serverCpus: number[], clientCpus: number[] }} cores
 * @returns {Promise<import('./types.mjs').Server>}
 */
export async function startSubject(name, subject, { serverCpus, clientCpus }) {
  const helpers = [];
  let launched;
  const stop = async () => {
    launched?.signal('SIGKILL');
    await Promise.all([launched?.ended, ...helpers.map((helper) => helper.stop())]);
  };
  try {
    const env = { HOST };
    for (const [variable, other] of Object.entries(subject.beside ?? {})) {
      helpers.push(await startSubject(variable, other, { serverCpus: clientCpus, clientCpus }));
      env[variable] = String(helpers.at(-1).port);
    }
    const place = { port: await freePort(), dir: scratchDir() };
    Object.assign(
      env,
      { PORT: String(place.port) },
      subject.env instanceof Function ? subject.env(place) : subject.env,
    );
    const command = subject.command(place);

    if (subject.server !== false) {
      launched = launch(command, serverCpus, env);
      const deadline = Date.now() + START_LIMIT_MS;
      while (!(subject.ready ? subject.ready.test(launched.stdout()) : await accepts(place.port))) {
        if (!launched.running() || Date.now() > deadline) throw new Error(`did not start\n${launched.stderr()}`);
        await sleep(10);
      }
    }
    return {
      ...place,
      name,
      url: `http://${HOST}:${place.port}`,
      pid: launched?.pid,
      stderr: () => launched.stderr(),
      usage() {
        if (!launched.running()) throw new Error(`the server has ended\n${launched.stderr()}`);
        return usageOf(launched.pid);
      },
      run: (more, limitMs) => outputOf(launch(command, serverCpus, { ...env, ...more }), limitMs),
      stop,
    };
  } catch (error) {
    await stop();
    throw error;
  }
}
