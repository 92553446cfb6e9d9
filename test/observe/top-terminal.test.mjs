// `pentaloop top` in a real terminal, which `script` provides.
import { execFileSync, spawn } from 'node:child_process';
import fs from 'node:fs';
import path from 'node:path';
import { stripVTControlCharacters } from 'node:util';
import t from 'tap';
import { lacking, request, root, until } from '../support/index.mjs';
import { startMode } from './live-servers.mjs';

const skip = (process.platform !== 'linux' && 'the flags of script are those of Linux') || lacking('script');
const [ENTER, LEAVE] = ['\x1b[?1049h', '\x1b[?25h\x1b[?1049l'];

function inTerminal(t, server) {
  const command = `'${process.execPath}' '${path.join(root, 'dist/cli/main.js')}' top ${server.pid} --interval-ms 100`;
  const line = `stty rows 24 cols 100; tty; stty -g; sh -c 'echo $$; exec "$@"' sh ${command}; echo "code $?"; stty -g`;
  const env = { ...process.env, TERM: 'xterm', SHELL: '/bin/sh' };
  const child = spawn('script', ['-qc', line, '/dev/null'], { cwd: fs.realpathSync(server.cwd), env });
  let [output, done] = ['', false];
  child.stdout.setEncoding('utf8').on('data', (text) => (output += text));
  child.on('close', () => (done = true));
  t.teardown(() => void child.kill('SIGKILL'));
  const fact = (index) => output.split('\r\n')[index];
  /** The last that is whole for certain. */
  const frame = () =>
    stripVTControlCharacters(output.split('\x1b[H').slice(1).at(-2) ?? '')
      .replaceAll('\r', '')
      .trimEnd();
  return {
    type: (keys) => child.stdin.write(keys),
    signal: (name) => process.kill(Number(fact(2)), name),
    resize: (rows, cols) => execFileSync('stty', ['-F', fact(0), 'rows', `${rows}`, 'cols', `${cols}`]),
    shows: (wanted) =>
      until(() => (wanted.test?.(frame()) ?? wanted(frame().split('\n'))) && frame(), `${wanted} on the screen`),
    /** Resolves with what was written after the screen had been given back. */
    async end(t) {
      await until(() => done, 'the command to end');
      t.ok(output.lastIndexOf(LEAVE) > output.lastIndexOf(ENTER), 'the screen and the cursor are back');
      t.equal(output.trimEnd().split('\r\n').at(-1), fact(1), "so are the terminal's settings");
      return output.slice(output.lastIndexOf(LEAVE));
    },
  };
}

t.test('it updates, also while the program is stuck, and follows the size', { skip }, async (t) => {
  const server = await startMode(t, 'run');
  const top = inTerminal(t, server);
  await top.shows(/No requests so far/);
  await until(async () => (await request(server, '/followed')).text === 'true');
  await request(server, '/users/ada');
  await top.shows(/^GET \/users\/:name .* 1 +0$/m);
  await server.hold();
  const stuck = /Worker 0 is stuck for (.*) in GET \/hold\/:key, at work\.js:5/;
  const [, time] = stuck.exec(await top.shows(stuck));
  await top.shows((lines) => (stuck.exec(lines.join())?.[1] ?? time) !== time);
  top.resize(8, 32);
  const fits = (lines) => lines.length <= 8 && lines.every(({ length }) => length <= 32);
  t.match(await top.shows((lines) => fits(lines) && /work\.js:5/.test(lines.join())), /GET \/hold\/:key/);
  top.type('q');
  t.match(await top.end(t), /code 0/);
});

t.test('the terminal is restored, however it ends', { skip }, async (t) => {
  const server = await startMode(t, 'serve sped');
  const endings = [
    [(top) => top.type('\x03'), /code 0/],
    [(top) => top.signal('SIGTERM'), /code 143/],
    [(top) => top.signal('SIGQUIT'), /code 131/],
    [() => server.child.kill('SIGKILL'), new RegExp(`WORKER[^]*The server ${server.pid} has ended\\s+code 1`)],
  ];
  for (const [end, expected] of endings) {
    const top = inTerminal(t, server);
    await top.shows(/WORKER/);
    end(top);
    t.match(await top.end(t), expected);
  }
});

t.test('a suspended server is said not to answer, until it does again', { skip }, async (t) => {
  const server = await startMode(t, 'run');
  const top = inTerminal(t, server);
  await top.shows(/WORKER/);
  server.child.kill('SIGSTOP');
  await top.shows(/does not answer/).finally(() => server.child.kill('SIGCONT'));
  t.match(await top.shows((lines) => !/does not answer/.test(lines.join())), /WORKER/);
});
