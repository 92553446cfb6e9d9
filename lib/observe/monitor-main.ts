// The thread that watches an app which was given directly, and serves its admin port. That app's handlers run on the
// supervisor's thread, which can therefore do neither.
import { writeSync } from 'node:fs';
import { type MessagePort, parentPort, workerData } from 'node:worker_threads';
import { Counters } from '../bridge/counters.js';
import { host } from '../bridge/host.js';
import type { AdminOptions } from '../types/options.js';
import type { Stall } from '../types/server.js';
import type { Roster } from './roster.js';
import { StallLog } from './stall-log.js';
import { StallWatch } from './stall-watch.js';

export interface MonitorSpec {
  counters: number;
  admin: AdminOptions | undefined;
  stallMs: number;
  roster: Roster;
}

const { counters, admin, stallMs, roster: first } = workerData as MonitorSpec;
const supervisor = parentPort as MessagePort;
// The console would pass through the thread that is stuck.
const log = new StallLog((text) => {
  try {
    writeSync(2, `${text}\n`);
  } catch {
    // Standard error is full or closed, which the console ignores too.
  }
});
const onStall = (stall: Stall): void => (stall.ended ? supervisor.postMessage(stall) : log.add(stall));
let roster = first;
let watch: StallWatch | undefined;

supervisor.on('message', (next: Roster) => {
  roster = next;
  void watch?.stop();
  if (stallMs === 0 || next.state !== 'ready') return;
  const [{ block, workerId }] = next.workers;
  const context = { model: next.model, stage: undefined, workerId };
  const idleMs = (): number => host.mainThreadIdleMs();
  watch = new StallWatch({ threadId: 0, idleMs, counters, block, context, stallMs }, onStall);
});

/** The first message says that the thread is ready, with the admin port's URL if there is one. */
async function main(): Promise<void> {
  const opened = admin && (await (await import('./admin.js')).openAdmin(admin, new Counters(counters), () => roster));
  supervisor.postMessage(opened?.url);
}

// Thrown outside the promise, so that no flag of Node can swallow it.
main().catch((error: unknown) =>
  process.nextTick(() => {
    throw error;
  }),
);
