// `pentaloop reload` and `pentaloop restart`.
import { askServer } from '../monitoring/control.js';
import { invalidOption } from '../rules.js';

const USAGE = `Usage: pentaloop reload PID
       pentaloop restart PID

reload starts the new release beside the old one, which serves until the new one is ready. restart ends the old one
first, and requests wait: it is for a program that holds a lock.

PID is that of pentaloop serve or pentaloop run --supervise. Both commands return when the new release serves. If it
cannot, they print its error and exit with 1, and the old release goes on.`;

export async function replaceCommand(name: 'reload' | 'restart', args: string[]): Promise<number> {
  if (args.includes('--help') || args.includes('-h')) console.log(USAGE);
  else if (args.length === 1 && /^[1-9]\d{0,8}$/.test(args[0])) await askServer(Number(args[0]), name);
  else throw invalidOption(`Name the server's process by its number: pentaloop ${name} PID`);
  return 0;
}
