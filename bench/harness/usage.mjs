// What a process and all its descendants have used, from /proc. proc(5) numbers the fields.
import { readFileSync, readdirSync } from 'node:fs';

/**
 * @typedef {object} Usage
 * @property {number} userMs In steps of 10 ms, ended threads and children included.
 * @property {number} systemMs Likewise.
 * @property {number} runMs User and system time to the nanosecond, but of living threads only.
 * @property {number} memoryBytes Resident, with pages that processes share divided among them.
 * @property {number} anonymousBytes The part of that which no file on disk backs.
 */

// USER_HZ is 100 on every architecture that Node runs on.
const TICK_MS = 10;

/**
 * @template T
 * @param {() => T} read
 * @returns {T | undefined} nothing if the process or thread has ended meanwhile
 */
function unlessGone(read) {
  try {
    return read();
  } catch (error) {
    if (error.code === 'ENOENT' || error.code === 'ESRCH') return undefined;
    throw error;
  }
}

/**
 * @param {string} path
 * @returns {string}
 */
const readProc = (path) => unlessGone(() => readFileSync(`/proc/${path}`, 'latin1')) ?? '';

/**
 * @param {number} root
 * @returns {{ pid: number, userMs: number, systemMs: number }[]}
 */
function treeOf(root) {
  const all = readdirSync('/proc')
    .filter((name) => /^\d+$/.test(name))
    .map((pid) => {
      const stat = readProc(`${pid}/stat`);
      // The second field is a name that may hold spaces. The padding makes indices match the manual's numbers.
      const field = [0, 0, 0, ...stat.slice(stat.lastIndexOf(')') + 2).split(' ')].map(Number);
      const [userMs, systemMs] = [(field[14] + field[16]) * TICK_MS, (field[15] + field[17]) * TICK_MS];
      return { pid: Number(pid), parent: field[4], userMs, systemMs };
    });
  const tree = all.filter(({ pid }) => pid === root);
  for (const { pid } of tree) tree.push(...all.filter(({ parent }) => parent === pid));
  return tree;
}

/**
 * @param {number} root
 * @returns {Usage}
 */
export function usageOf(root) {
  const usage = { userMs: 0, systemMs: 0, runMs: 0, memoryBytes: 0, anonymousBytes: 0 };
  for (const { pid, userMs, systemMs } of treeOf(root)) {
    usage.userMs += userMs;
    usage.systemMs += systemMs;
    for (const thread of unlessGone(() => readdirSync(`/proc/${pid}/task`)) ?? []) {
      usage.runMs += Number(readProc(`${pid}/task/${thread}/schedstat`).split(' ')[0]) / 1e6;
    }
    for (const [, name, kib] of readProc(`${pid}/smaps_rollup`).matchAll(/^(Pss|Pss_Anon|Pss_Shmem): +(\d+)/gm)) {
      usage[name === 'Pss' ? 'memoryBytes' : 'anonymousBytes'] += kib * 1024;
    }
  }
  return usage;
}

/** @returns {number[]} the CPUs that this process may run on */
export function allowedCpus() {
  const [, list] = /^Cpus_allowed_list:\s*(.*)$/m.exec(readProc('self/status'));
  return list.split(',').flatMap((range) => {
    const [first, last = first] = range.split('-').map(Number);
    return Array.from({ length: last - first + 1 }, (_, index) => first + index);
  });
}
