// The thread that watches a main thread, and may serve the admin port. It goes on while the main thread is stuck.
import { requireQuickly } from '../quick-require.js';
requireQuickly(module);
import { writeSync } from 'node:fs';
import { type MessagePort, parentPort, workerData } from 'node:worker_threads';
import { Counters } from '../bridge/counters.js';
import { host } from '../bridge/host.js';
import { ledger } from '../bridge/ledger.js';
import type * as Lines from '../ipc-channel.js';
import type { Admin, AdminPlace } from './admin.js';
import { tellServer } from './control.js';
import { noteStall } from './recent-stalls.js';
import { offer, type Part } from './reach.js';
import type { WatchedWorker } from './stall-detector.js';
import type { WorkerList } from './worker-list.js';
import { StallLog } from './stall-log.js';
import type { Task } from './tasks.js';
import { Watchdog, type WatchdogReport } from './watchdog.js';
import type { FromWatcher, Offer, ToMainThread, ToWatcher, WatcherSpec } from './watcher-thread.js';

const { counters, postsStalls, supervisorFd } = workerData as WatcherSpec;
const mainThread = parentPort as MessagePort;
const post = (message: ToMainThread, ports?: MessagePort[]): void => mainThread.postMessage(message, ports);
const idleMs = (): number => host.mainThreadIdleMs();
const supervisor = supervisorFd === undefined ? undefined : connect(supervisorFd);
// The console would pass through the thread that is stuck.
const log = new StallLog((text) => {
  try {
    writeSync(2, `${text}\n`);
  } catch {
    // Standard error is full or closed, which the console ignores too.
  }
});
let workerList: WorkerList;
let watchdog: Watchdog | undefined;
let admin: Admin | undefined;
const part: Part = { workers: () => (workerList as WorkerList | undefined) && { list: workerList, counters } };

/* eslint-disable @typescript-eslint/no-require-imports -- only a worker process needs them */
function connect(fd: number): Lines.IpcChannel<FromWatcher, ToWatcher> {
  const { Socket } = require('node:net') as typeof import('node:net');
  const { IpcChannel } = require('../ipc-channel.js') as typeof Lines;
  return new IpcChannel(new Socket({ fd }), onMessage);
}
/* eslint-enable */

function onReport(report: WatchdogReport, keeperPid: number | undefined): void {
  if (supervisor) return void supervisor.send(report);
  if (report.type !== 'stall') return;
  const kept = noteStall(report.stall, report.again);
  if (keeperPid !== undefined) void tellServer(keeperPid, 'stall', kept);
  if (postsStalls && report.stall.ended) post(report);
  else log.add(report.stall);
}

async function serveAdmin(options: AdminPlace): Promise<void> {
  try {
    const { openAdmin } = await import('./admin.js');
    admin = await openAdmin(options, new Counters(counters), () => workerList);
    post({ type: 'done', url: admin.url });
  } catch (error) {
    // Thrown outside the promise, so that no flag of Node can swallow it.
    process.nextTick(() => {
      throw error;
    });
  }
}

function onOffer({ thread, children, addresses }: Offer): void {
  if (children) part.children = () => children;
  if (addresses) part.addresses = () => addresses;
  if (thread) {
    const deliver = (task: Task): void => post({ type: 'task', task }, [task.port]);
    part.thread = {
      info: thread,
      idleMs: thread.threadId === 0 ? idleMs : undefined,
      stillMs: () => watchdog?.stillMs(),
      deliver,
    };
  }
  offer(part);
}

/** The report of the stall, which names the line, comes first. */
function killIfStuck(worker: WatchedWorker): void {
  const kill = async (): Promise<void> => {
    await watchdog?.stopStalls();
    ledger.markTimedOut();
    process.kill(process.pid, 'SIGKILL');
  };
  new Watchdog({ ...worker, counters, threadId: 0, idleMs }, () => void kill()).start();
}

function onMessage(message: ToWatcher): void {
  switch (message.type) {
    case 'workerList':
      return void (workerList = message.workerList);
    case 'admin':
      workerList = message.workerList;
      return void serveAdmin(message.options);
    case 'watch':
      log.format = message.worker.stallFormat;
      watchdog?.stop();
      watchdog = new Watchdog({ ...message.worker, counters, threadId: 0, idleMs }, (report) =>
        onReport(report, message.worker.keeperPid),
      );
      return watchdog.start();
    case 'offer':
      return onOffer(message.offer);
    case 'killIfStuck':
      return killIfStuck(message.worker);
    case 'closeAdmin':
      return void admin?.drain().then(() => post({ type: 'done' }));
    case 'stop':
      return void watchdog?.stopStalls();
    case 'flush':
      return void Promise.resolve(watchdog?.stopStalls()).then(() => post({ type: 'done' }));
    case 'measure':
      return void supervisor?.send({ type: 'active', ms: performance.now() - idleMs() });
  }
}

mainThread.on('message', onMessage);
