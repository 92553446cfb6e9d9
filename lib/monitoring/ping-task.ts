// Shows that a thread's event loop turns.
import { threadId } from 'node:worker_threads';
import type { Call } from './control.js';

export const task = ({ send }: Call): void => send({ pid: process.pid, threadId });
