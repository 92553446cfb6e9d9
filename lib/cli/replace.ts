// `pentaloop reload` and `pentaloop restart`.
import { askServer } from '../monitoring/control.js';
import { invalidOption } from '../rules.js';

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
  else if (args.length === 1 && /^[1-9]\d{0,8}$/.test(args[0])) await askServer(Number(args[0]), name);
  else throw invalidOption(`Name the server's process by its number: pentaloop ${name} PID`);
  return 0;
}
