// What the program, or its supervisor, tells those who have started it.
import type * as Control from '../../monitoring/control.js';
import { Notifier } from '../../supervisor/systemd.js';

/* eslint-disable-next-line @typescript-eslint/no-require-imports -- only under a launcher */
const control = (): typeof Control => require('../../monitoring/control.js') as typeof Control;

export function notifierFor(standIn: number | undefined): Notifier {
  if (standIn === undefined) return new Notifier();
  return new Notifier((text) => void control().tellServer(standIn, 'notify', text), standIn);
}

/** Commands for the stand-in then come here. It waits for this process, so it goes first only if it is killed. */
export function announce(standIn: number | undefined): void {
  if (standIn === undefined) return;
  void control()
    .tellServer(standIn, 'serving', process.pid)
    .then((wasHeard) => wasHeard && process.kill(process.pid, 'SIGTERM'));
}

/** The stand-in then need not pass that signal on again. */
export function sayStopping(standIn: number | undefined, notifier: Notifier): void {
  // A launcher may start the program again, as nodemon does, so only its own end stops the service.
  if (standIn === undefined) notifier.stopping();
  else void control().tellServer(standIn, 'signalled', process.pid);
}
