// The thread that watches a copy of a program. It goes on while the program's own thread is stuck.
import { writeSync } from 'node:fs';
import { type MessagePort, parentPort, workerData } from 'node:worker_threads';
import { Counters } from '../bridge/counters.js';
import { host } from '../bridge/host.js';
import type { Roster } from '../observe/roster.js';
import { StallLog } from '../observe/stall-log.js';
import { StallWatch } from '../observe/stall-watch.js';
import type { AdminOptions } from '../types/options.js';
import type { Stall } from '../types/server.js';
import type { WatchSpec } from './watch.js';

export type ToWatcher = { roster: Roster; admin?: AdminOptions } | { stalls: true };

const { program, workerId, counters } = workerData as WatchSpec;
const mainThread = parentPort as MessagePort;
let roster: Roster;

function adviceFor({ route, advice }: Stall): string {
  // Of serve's advice, only that about one of Node's blocking calls holds here.
  const culprit = /^(\w+ blocks|The console blocks|A module was being loaded)/.test(advice) ? `${advice}\n  ` : '';
  if (route === undefined) return `${culprit}If a request causes this, move it to another copy with --offload`;
  return `${culprit}So that no other request waits for it: --offload '${route}'`;
}

function watchStalls(): void {
  // The console would pass through the thread that is stuck.
  const log = new StallLog((text) => {
    try {
      writeSync(2, `${text}\n`);
    } catch {
      // Standard error is full or closed, which the console ignores too.
    }
  });
  const context = { model: program.model, stage: undefined, workerId };
  const idleMs = (): number => host.mainThreadIdleMs();
  const watched = { threadId: 0, idleMs, counters, block: workerId + 1, context, stallMs: program.stallMs };
  new StallWatch(watched, (stall) => {
    if (workerId < program.firstExtra) log.add({ ...stall, advice: adviceFor(stall) });
    // Slow requests are what an extra copy is for, so it only tells of one that may never end.
    else if (!stall.ended) log.add({ ...stall, advice: 'Other offloaded requests go to another copy meanwhile.' });
  });
}

async function serveAdmin(options: AdminOptions): Promise<void> {
  try {
    const { openAdmin } = await import('../observe/admin.js');
    mainThread.postMessage({ url: (await openAdmin(options, new Counters(counters), () => roster)).url });
  } catch (error) {
    const { message, code } = error as NodeJS.ErrnoException;
    mainThread.postMessage({ message, code });
  }
}

mainThread.on('message', (message: ToWatcher) => {
  if ('stalls' in message) return watchStalls();
  roster = message.roster;
  if (message.admin) void serveAdmin(message.admin);
});
