// What waited in a worker during a flood is garbage afterwards. An idle thread collects none, and malloc keeps what
// is freed.
import { host } from './host.js';

const WORTH_BYTES = 8 * 1024 * 1024;
const QUIET_MS = 1000;

let droppedBytes = 0;
let timer: NodeJS.Timeout | undefined;

function giveBack(): void {
  [droppedBytes, timer] = [0, undefined];
  host.beginCollection();
  // Twice, since nothing tells when a collection has freed its buffers.
  for (const afterMs of [QUIET_MS, 4 * QUIET_MS]) setTimeout(host.trimHeap, afterMs).unref();
}

/** Once these add up and cease, their memory goes back to the system. While they go on, V8 collects by itself. */
export function noteDropped(bytes: number): void {
  if (bytes === 0 || (droppedBytes += bytes) < WORTH_BYTES) return;
  timer = timer?.refresh() ?? setTimeout(giveBack, QUIET_MS).unref();
}
