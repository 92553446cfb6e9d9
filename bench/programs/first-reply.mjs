// The time from a command to its server's first connection, and to its first reply. The arguments are node's.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import { get } from 'node:http';

const { HOST: host, PORT: port, DURATION_MS } = process.env;
let connectedAt = 0;
const onSocket = (socket) => socket.on('connect', () => (connectedAt = performance.now()));
const answers = () =>
  once(get({ host, port, agent: false }).on('socket', onSocket), 'response').then(
    ([reply]) => Boolean(reply.resume()),
    () => false,
  );
const median = (times) => times.sort((a, b) => a - b)[times.length >> 1];

const [listens, replies] = [[], []];
for (const end = performance.now() + Number(DURATION_MS); performance.now() < end;) {
  const started = performance.now();
  const child = spawn(process.execPath, process.argv.slice(2), { stdio: 'inherit' });
  while (!(await answers())) {
    if (child.exitCode !== null) throw new Error('the server has ended');
    await sleep(2);
  }
  listens.push(connectedAt - started);
  replies.push(performance.now() - started);
  child.kill('SIGKILL');
  await once(child, 'close');
}
console.log(JSON.stringify({ listensMs: median(listens), firstReplyMs: median(replies) }));
