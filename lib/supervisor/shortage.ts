import { closeSync, openSync } from 'node:fs';
import { stackOf } from '../errors.js';

/** About what a worker takes to start. */
const NEEDED = 12;

/** Whether a worker has failed for want of descriptors. Node's loader can turn that into any error. */
export function lackedDescriptors(error: Error): boolean {
  if (/\bE[MN]FILE\b|too many open files/i.test(stackOf(error))) return true;
  const taken: number[] = [];
  try {
    while (taken.length < NEEDED) taken.push(openSync('/dev/null', 'r'));
    return false;
  } catch (failure) {
    return /^E[MN]FILE$/.test(String((failure as NodeJS.ErrnoException).code));
  } finally {
    for (const fd of taken) closeSync(fd);
  }
}
