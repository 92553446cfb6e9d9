// Whatever `node` would do once happens once. This is the first copy's part: it does everything, and takes notes.
import { syncBuiltinESMExports } from 'node:module';
import type { Server } from 'node:net';
import { setEntry } from '../../monitoring/frames.js';
import { setTimeout } from '../../timers.js';
import type { Program } from '../options.js';
import { expectClients, followStart, LONGEST_START_MS } from './cause.js';
import { recordPaths } from './first-paths.js';
import { FirstTimers } from './first-timers.js';
import { Notice } from './notice.js';
import { recordBinds, recordListen } from './ports.js';

export class FirstStart {
  private isRecording = true;
  private ending: NodeJS.Timeout | undefined;
  private readonly timers: FirstTimers;
  private readonly notice: Notice;

  /** Before the program loads. */
  constructor({ script, options }: Program) {
    const isRecording = (): boolean => this.isRecording;
    process.env.NODE_APP_INSTANCE ??= '0';
    setEntry(require.resolve(script));
    this.notice = new Notice(() => (options.timersEverywhere ? [] : this.timers.background), isRecording);
    this.timers = new FirstTimers(isRecording, () => this.notice.update());
    recordPaths(isRecording);
    recordBinds();
    syncBuiltinESMExports();
    followStart();
  }

  /** After each attempt. `isShared` says that other copies are to serve that server too. */
  onListen(server: Server, key: string | undefined, isShared: boolean): void {
    expectClients(server);
    if (this.isRecording && recordListen(server, key)) this.timers.onListen();
    if (!isShared) return;
    this.notice.begin();
    this.ending ??= setTimeout(() => (this.isRecording = false), LONGEST_START_MS).unref();
  }
}
