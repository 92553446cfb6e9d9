// Starts a program, under `node` or `pentaloop run`. It stands between the two so that the program needs no channel
// to the command, and still ends with it.
import { spawn, type ChildProcess } from 'node:child_process';
import { once } from 'node:events';
import { connect, createServer, type AddressInfo } from 'node:net';
import { setTimeout as sleep } from 'node:timers/promises';
import { LOOPBACK, answerWith, fail, type Launches } from './answering.js';

const POLL_MS = 50;

let program: ChildProcess;

async function freePort(): Promise<number> {
  const server = createServer();
  await once(server.listen(0, LOOPBACK), 'listening');
  const { port } = server.address() as AddressInfo;
  await once(server.close(), 'close');
  return port;
}

function accepts(port: number): Promise<boolean> {
  const socket = connect(port, LOOPBACK);
  return once(socket, 'connect')
    .then(
      () => true,
      () => false,
    )
    .finally(() => socket.destroy());
}

function onExit(code: number | null, signal: string | null): void {
  fail(new Error(`the program ended with ${code ?? signal}`));
}

answerWith<Launches['program']>({
  async start({ nodeArguments, patienceMs }) {
    const port = await freePort();
    const env = { ...process.env, HOST: LOOPBACK, PORT: String(port) };
    program = spawn(process.execPath, nodeArguments, { env, stdio: ['ignore', 'ignore', 'inherit'] });
    program.on('error', fail).on('exit', onExit);
    for (const deadline = performance.now() + patienceMs; !(await accepts(port)); await sleep(POLL_MS)) {
      if (performance.now() < deadline) continue;
      throw new Error(`the program did not listen on ${LOOPBACK} at process.env.PORT within ${patienceMs} ms`);
    }
    return { port, url: `http://${LOOPBACK}:${port}` };
  },
  usage: () => ({ pids: [Number(program.pid)] }),
  async close() {
    program.off('exit', onExit).kill();
    await once(program, 'exit');
  },
});
