// Which table a thread's metrics go to. This is all of them that a server loads unless it has some.
import { getEnvironmentData, setEnvironmentData, threadId } from 'node:worker_threads';
import { host } from '../../bridge/host.js';

/** Threads inherit environment data, so those that the app starts find the table too. */
const KEY = 'pentaloop:metrics';
/** Pages cost nothing until they are touched. */
const TABLE_BYTES = 32 * 1024 * 1024;

export interface Place {
  fd: number;
  /** Names the cells that only the thread `threadId` writes. A worker's is its block of counters. */
  h2Stream: number;
  threadId: number;
  /** It belongs to an app that was given directly. */
  served?: boolean;
}

export const createTable = (): number => host.createSharedMemory(TABLE_BYTES);

export const currentPlace = (): Place | undefined => getEnvironmentData(KEY) as Place | undefined;

/** For a worker, before its app loads. */
export function attachMetrics(fd: number, h2Stream: number): void {
  setEnvironmentData(KEY, { fd, h2Stream, threadId });
}

/** A thread that is no worker gets a table on first use, which lasts as long as the process. */
export function ownPlace(): Place {
  if (!currentPlace()) attachMetrics(createTable(), 0);
  return currentPlace() as Place;
}
