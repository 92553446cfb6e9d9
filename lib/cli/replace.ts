// `pentaloop reload` and `pentaloop restart`.
import { askServer } from '../monitoring/control.js';
import { readPid } from './find-server.js';

const USAGE = `Examples:
  pentaloop reload 4242     start the new code beside the old, and switch once it is ready
  pentaloop restart 4242    end the old code first, for a program that holds a lock; requests wait

Usage: pentaloop reload PID
       pentaloop restart PID

PID is the process of pentaloop serve or pentaloop run --supervise.
Both commands return when the new code serves. If it cannot start, they print its error and exit
with 1, and the old code goes on serving.`;

export async function replaceCommand(name: 'reload' | 'restart', args: string[]): Promise<number> {
  if (args.includes('--help') || args.includes('-h')) console.log(USAGE);
  else await askServer(readPid(name, args.join(' ')), name);
  return 0;
}
