// What both the test and the program need. It loads neither tap nor pentaloop.
import { once } from 'node:events';
import fs from 'node:fs';
import path from 'node:path';

export const HOST = '127.0.0.1';
export const CLOSE = 'Connection: close\r\n';

export const head = (line, more = '') => `${line} HTTP/1.1\r\nHost: x\r\n${more}\r\n`;
export const hello = (req, res) => res.end('hello');

export async function listening(server, ...args) {
  await once(server.listen(...(args.length > 0 ? args : [0, HOST])), 'listening');
  return server;
}

/** A list that several processes add to. */
export function logOf(dir, name) {
  const file = path.join(dir, encodeURIComponent(name));
  return {
    // As a log, which every copy writes to. What a start does with appendFileSync happens only in the first.
    add(entry) {
      const fd = fs.openSync(file, 'a');
      fs.writeSync(fd, `${JSON.stringify([entry])}\n`);
      fs.closeSync(fd);
    },
    read: () =>
      fs
        .readFileSync(file, { encoding: 'utf8', flag: 'a+' })
        .split('\n')
        .slice(0, -1)
        .map((line) => JSON.parse(line)[0]),
  };
}
