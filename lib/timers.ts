// Node's timers as they are before the program runs. Libraries of fake timers replace those of node:timers too.
import timers from 'node:timers';

export const { clearInterval, clearTimeout, setImmediate, setInterval, setTimeout } = timers;
