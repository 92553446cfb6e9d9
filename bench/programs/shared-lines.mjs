// Traces every load and store of a program like native/sharing.cc, and counts the cache lines that its loops share.
import { execFileSync } from 'node:child_process';
import { createReadStream } from 'node:fs';
import { join } from 'node:path';
import { createInterface } from 'node:readline';

/** Two lines of 64 bytes, since processors fetch them in pairs. */
const LINE_BYTES = 128;

const trace = join(process.env.DIR, 'trace');
const valgrind = ['--tool=lackey', '--trace-mem=yes', `--log-file=${trace}`, ...process.argv.slice(2)];
const marks = Number(execFileSync('valgrind', valgrind));

const loops = [0, 1].map(() => ({ touched: new Set(), written: new Set() }));
let loop;
for await (const text of createInterface({ input: createReadStream(trace) })) {
  const [, kind, hex, size] = /^ ([LSM]) (\w+),(\d+)/.exec(text) ?? [];
  if (!kind) continue;
  const address = parseInt(hex, 16);
  if (kind === 'S' && address >= marks && address <= marks + 2) {
    loop = loops[address - marks];
  } else if (loop) {
    for (const byte of [address, address + Number(size) - 1]) {
      loop.touched.add(Math.floor(byte / LINE_BYTES));
      if (kind !== 'L') loop.written.add(Math.floor(byte / LINE_BYTES));
    }
  }
}
if (loops.some(({ written }) => written.size === 0)) throw new Error('the trace lacks a loop');

const [first, second] = loops;
const common = [...first.touched].filter((line) => second.touched.has(line));
const shared = common.filter((line) => first.written.has(line) || second.written.has(line)).length;
console.log(JSON.stringify({ shared, readOnly: common.length - shared, written: first.written.size }));
