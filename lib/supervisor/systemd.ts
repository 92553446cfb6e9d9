// What a service and systemd tell each other: see sd_notify(3) and sd_listen_fds(3).
import { service } from '../bridge/service.js';
import { report } from '../report.js';
import { setInterval } from '../timers.js';

export const FIRST_SOCKET_FD = 3;

/** As they are before the program can change them. */
const { NOTIFY_SOCKET, WATCHDOG_USEC, WATCHDOG_PID, LISTEN_PID, LISTEN_FDS } = process.env;

let hasFailed = false;

/** Process 1 stands in for its child. */
const isThisProcess = (pid: string | undefined): boolean =>
  Number(pid) === process.pid || (pid === '1' && process.ppid === 1);

/** The listening sockets that this process has been started with. */
export const givenSockets = (): number[] =>
  Array.from({ length: isThisProcess(LISTEN_PID) ? Number(LISTEN_FDS) : 0 }, (_, index) => FIRST_SOCKET_FD + index);

export function sendToSystemd(text: string): void {
  try {
    if (NOTIFY_SOCKET) service.sendDatagram(NOTIFY_SOCKET, text);
  } catch (error) {
    if (!hasFailed) report('systemd cannot be notified at %s: %s', NOTIFY_SOCKET, (error as Error).message);
    hasFailed = true;
  }
}

/** Does nothing unless systemd asks to be notified. */
export class Notifier {
  private state: 'starting' | 'ready' | 'stopping' = 'starting';
  private reloads = 0;

  /** systemd hears only the process that it has started. If that is another, `mainPid`, then `send` leads there. */
  constructor(
    private readonly send = sendToSystemd,
    private readonly mainPid?: number,
  ) {}

  /** From then on, the watchdog hears from this process for as long as `isAlive` answers true. */
  ready(isAlive: () => boolean | Promise<boolean>): void {
    if (this.state !== 'starting' || !NOTIFY_SOCKET) return;
    this.state = 'ready';
    this.send('READY=1');
    const isMeant = !WATCHDOG_PID || isThisProcess(WATCHDOG_PID) || Number(WATCHDOG_PID) === this.mainPid;
    if (!isMeant || !(Number(WATCHDOG_USEC) > 0)) return;
    const feed = async (): Promise<void> => void ((await isAlive()) && this.send('WATCHDOG=1'));
    // Three times in each period, so that a short stall is no death.
    setInterval(() => void feed(), Number(WATCHDOG_USEC) / 3000).unref();
  }

  /** A reload that fails ends in the same way, since the old code goes on. */
  async reloading(reload: () => Promise<void>): Promise<void> {
    if (this.state !== 'ready') return reload();
    this.reloads++;
    this.send(`RELOADING=1\nMONOTONIC_USEC=${process.hrtime.bigint() / 1000n}`);
    await reload().finally(() => --this.reloads === 0 && this.state === 'ready' && this.send('READY=1'));
  }

  stopping(): void {
    if (this.state !== 'stopping' && NOTIFY_SOCKET) this.send('STOPPING=1');
    this.state = 'stopping';
  }
}
