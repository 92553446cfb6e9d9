// The time from a command to its server's first reply. The arguments are node's.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import { get } from 'node:http';

const { HOST: host, PORT: port, DURATION_MS } = process.env;
const answers = () =>
  once(get({ host, port, agent: false }), 'response').then(
    ([reply]) => Boolean(reply.resume()),
    () => false,
  );

const times = [];
for (const end = performance.now() + Number(DURATION_MS); performance.now() < end;) {
  const started = performance.now();
  const child = spawn(process.execPath, process.argv.slice(2), { stdio: 'inherit' });
  while (!(await answers())) {
    if (child.exitCode !== null) throw new Error('the server has ended');
    await sleep(2);
  }
  times.push(performance.now() - started);
  child.kill('SIGKILL');
  await once(child, 'close');
}
console.log(JSON.stringify({ firstReplyMs: times.sort((a, b) => a - b)[times.length >> 1] }));
