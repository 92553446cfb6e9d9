// Where a JSON text goes wrong. V8 gives a position for some errors only, and quotes the text for the others.

/** Whether more text could still make it JSON. */
function mayContinue(start: string): boolean {
  try {
    JSON.parse(start);
    return true;
  } catch (error) {
    const { message } = error as Error;
    const position = / JSON at position (\d+)(?: \(line \d+ column \d+\))?$/.exec(message)?.[1];
    return message === 'Unexpected end of JSON input' || Number(position) >= start.length;
  }
}

/** The usual mistakes of a file that is written by hand, in words that give none of it away. */
function causeOf(before: string, rest: string): string | undefined {
  if (rest === '') return before.trim() === '' ? 'it is empty' : 'it ends too soon';
  if (/^(\/[/*]|#)/.test(rest) && /(^|\s)$/.test(before)) return 'JSON has no comments';
  if (/^[}\]]/.test(rest) && before.trimEnd().endsWith(',')) return 'no comma may follow the last item';
  return undefined;
}

/** The first character that JSON does not allow, or the end of a text that is cut short. Both count from 1. */
export function locateJsonError(text: string): { line: number; column: number; cause?: string } {
  let [good, bad] = [0, text.length + 1];
  while (bad - good > 1) {
    const middle = (good + bad) >>> 1;
    if (mayContinue(text.slice(0, middle))) good = middle;
    else bad = middle;
  }
  const lines = text.slice(0, good).split(/\r\n?|\n/);
  const cause = causeOf(text.slice(0, good), text.slice(good));
  return { line: lines.length, column: lines[lines.length - 1].length + 1, cause };
}
