// What the server says on standard error.
import { format } from 'node:util';

/** All but the tab and the line feed, and the marks that reorder text. */
// eslint-disable-next-line no-control-regex -- they are what it is for
const CONTROL = /[\0-\b\v-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]/g;
/** Reports wait for a slow reader up to this size. */
const MOST_WAITING_BYTES = 1024 * 1024;

let skipped = 0;

/** A client's text can stand in any error. It must not steer a terminal, nor pass for a report of its own. */
export function printable(text: string): string {
  const escaped = text.replace(CONTROL, (mark) => `\\u${mark.charCodeAt(0).toString(16).padStart(4, '0')}`);
  // All lines alike, so that the caret of a syntax error stays in place.
  return /\n(?![ \n]|}?$)/.test(escaped) ? escaped.replace(/\n(?=.)/g, '\n  ') : escaped;
}

/** Takes the arguments of `console.error`. */
export function report(template: string, ...values: unknown[]): void {
  if (process.stderr.writableLength > MOST_WAITING_BYTES) return void skipped++;
  if (skipped > 0) console.error('pentaloop: %d reports were left out, as standard error was behind', skipped);
  skipped = 0;
  console.error('pentaloop: %s', printable(format(template, ...values)));
}
