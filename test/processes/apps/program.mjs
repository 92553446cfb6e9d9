// An app that uses what Node gives a program's main thread.
import { execFileSync } from 'node:child_process';
import fs from 'node:fs';
import { isMainThread, parentPort } from 'node:worker_threads';
import { attach, note } from '../../support/probe.mjs';

const json = (value) => ({ json: value });

export default {
  init(context) {
    attach(context);
    process.env.TZ = 'Asia/Tokyo';
    process.on('message', (message) => note('message', { message }));
    process.on('SIGUSR2', () => note('signal'));
    process.on('exit', (code) => note('exit', { code }));
    note('init');
  },
  routes: {
    '/facts'(req) {
      const dir = req.query.get('dir');
      process.umask(0o027);
      process.chdir(dir);
      fs.writeFileSync('made', '');
      return json({
        isMainThread,
        hours: new Date(0).getHours(),
        mode: fs.statSync(`${dir}/made`).mode & 0o777,
        fds: [process.stdout.fd, process.stderr.fd],
        send: typeof process.send,
      });
    },
    '/pid': () => json(process.pid),
    '/send': () => json(process.send({ type: 'failed', from: 'the app' })),
    '/post'() {
      parentPort.postMessage('from a library');
      return 'posted';
    },
    '/inherited': () => execFileSync('ls', ['/dev/fd']),
    '/survive'() {
      process.once('uncaughtException', ({ message }) => note('caught', { message }));
      setImmediate(() => {
        throw new Error('survived');
      });
      return 'thrown';
    },
  },
};
