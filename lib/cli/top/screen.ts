// The terminal while `pentaloop top` has it. However the command ends, it is left as it was found.
import { writeSync } from 'node:fs';
import { constants } from 'node:os';
import { processes } from '../../bridge/processes.js';
import type { Line, Size } from './view.js';

/** The alternate screen, with no cursor, and no wrapping: wide characters take more room than they are counted for. */
const ENTER = '\x1b[?1049h\x1b[?25l\x1b[?7l';
const LEAVE = '\x1b[?7h\x1b[?25h\x1b[?1049l';
const STYLES = { title: '\x1b[1m', alarm: process.env.NO_COLOR ? '\x1b[1m' : '\x1b[1;31m' };
/** q, Ctrl-C, Ctrl-D and Ctrl-\. A raw terminal makes no signals of them. */
const QUIT_KEYS = ['q', 'Q', '\x03', '\x04', '\x1c'];
const SUSPEND_KEY = '\x1a';
/** Each would end the process with the screen still taken. */
const ENDING_SIGNALS = ['SIGTERM', 'SIGQUIT', 'SIGUSR2', 'SIGALRM', 'SIGXCPU'] as const;

const { stdin, stdout } = process;

export const hasScreen = (): boolean => stdout.isTTY === true && process.env.TERM !== 'dumb';

export class Screen {
  /** Resolves with the exit code, once the user wants to leave. */
  readonly quit: Promise<number>;
  private view: (size: Size) => Line[] = () => [];
  private state: 'shown' | 'suspended' | 'closed' = 'suspended';
  private readonly onStop = (): void => this.suspend(process.pid);

  constructor() {
    this.quit = new Promise((resolve) => {
      process.on('SIGINT', () => resolve(0));
      for (const name of ENDING_SIGNALS) process.on(name, () => resolve(128 + constants.signals[name]));
      if (!stdin.isTTY) return;
      stdin.setEncoding('utf8').on('data', (keys: string) => {
        if (QUIT_KEYS.some((key) => keys.includes(key))) resolve(0);
        else if (keys.includes(SUSPEND_KEY)) this.suspend(0);
      });
    });
    // Node aborts at its exit when it cannot restore the settings of a terminal that has gone.
    const onHangUp = (): void => (this.close(), processes.exit(128 + constants.signals.SIGHUP));
    process
      .on('SIGHUP', onHangUp)
      .on('SIGTSTP', this.onStop)
      .on('exit', () => this.close());
    // Before Node prints the error, which would vanish with the screen.
    process.on('uncaughtExceptionMonitor', () => this.close());
    stdout.on('resize', () => this.draw()).on('error', onHangUp);
    if (stdin.isTTY) stdin.on('error', onHangUp);
    this.enter();
  }

  /** `view` is asked again whenever the size changes. */
  show(view: (size: Size) => Line[]): void {
    this.view = view;
    this.draw();
  }

  close(): void {
    this.leave();
    this.state = 'closed';
    process.off('SIGTSTP', this.onStop);
    if (stdin.isTTY) stdin.pause();
  }

  private enter(): void {
    this.state = 'shown';
    if (stdin.isTTY) stdin.setRawMode(true);
    stdout.write(ENTER);
    this.draw();
  }

  private leave(): void {
    if (this.state !== 'shown') return;
    this.state = 'suspended';
    try {
      writeSync(stdout.fd, LEAVE);
      if (stdin.isTTY) stdin.setRawMode(false);
    } catch {
      // The terminal has gone.
    }
  }

  /** `pid` is 0 for the whole job, as with a terminal's own Ctrl-Z. The call returns when that goes on. */
  private suspend(pid: number): void {
    this.leave();
    process.off('SIGTSTP', this.onStop).kill(pid, 'SIGTSTP');
    process.on('SIGTSTP', this.onStop);
    this.enter();
  }

  private draw(): void {
    if (this.state !== 'shown') return;
    // A terminal that nobody has given a size says 0.
    const lines = this.view({ columns: stdout.columns || 80, rows: stdout.rows || 24 });
    const texts = lines.map(({ text, style }) => `\x1b[2K${style ? `${STYLES[style]}${text}\x1b[0m` : text}`);
    const below = lines.length < (stdout.rows || 24) ? '\r\n\x1b[J' : '';
    stdout.write(`\x1b[H${texts.join('\r\n')}${below}`);
  }
}
