import type { ChildProcess } from 'node:child_process';
import { stripVTControlCharacters } from 'node:util';

const KEPT_CHARACTERS = 1500;

/** A child that was started `detached`, with its standard error on a pipe, and whatever that child starts. */
export class ProcessGroup {
  /** Resolves with the exit code or the signal's name. The rest of the group has been killed by then. */
  readonly ended: Promise<number | string>;
  private log = '';
  private running = true;

  constructor(private readonly child: ChildProcess) {
    child.stderr?.setEncoding('utf8').on('data', (text: string) => {
      this.log += text;
      if (this.log.length > KEPT_CHARACTERS) this.log = this.log.slice(-KEPT_CHARACTERS).replace(/^.*\n/, '');
    });
    process.on('exit', this.kill);
    child.on('exit', () => {
      this.kill();
      this.running = false;
      process.off('exit', this.kill);
      // Something that has left the group could hold the pipe open for ever.
      setTimeout(() => child.stderr?.destroy(), 500).unref();
    });
    this.ended = new Promise((resolve) => {
      child.on('close', (code, signal) => resolve(code ?? String(signal)));
      child.on('error', (error) => resolve(error.message));
    });
  }

  readonly kill = (): void => {
    try {
      if (this.running && this.child.pid) process.kill(-this.child.pid, 'SIGKILL');
    } catch (error) {
      // macOS says EPERM of a group that has only zombies left.
      if (!['ESRCH', 'EPERM'].includes(String((error as NodeJS.ErrnoException).code))) throw error;
    }
  };

  /** `problem`, followed by the last that the group wrote to standard error. */
  explain(problem: string): string {
    return stripVTControlCharacters(`${problem}\n${this.log}`).trim();
  }
}
