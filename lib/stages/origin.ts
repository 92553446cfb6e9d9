// On a node, every job says which job of which front it serves, so that it can call that front's stages and reply
// to its client. The text stands in a line before the request's packed head.

/** The stage of a node's relay. Whatever is for the front is sent to it. */
export const RELAY = '(relay)';

/** An origin begins with one of these: what the front waits for. The front's address and its job's id follow. */
export const Wants = { Result: 'c', Reply: 'f' } as const;

/** A result for the relay has one of these in place of a packed head, unless it is a plain payload. */
export const Note = {
  /** A whole reply. Its head follows. */
  Reply: 'R',
  /** The request goes on to a stage of the front. Its word follows. */
  Onward: '>',
  /** A reply that has left in pieces is complete, and its trailers follow; or it is cut off. */
  End: '.',
  Cut: '!',
} as const;

/** In place of a stage's word: the job is a piece of a reply. */
export const PIECE = '+';

/** A stage's name as one word, also of a subject. Letters, digits, - and _ stay as they are. */
export function wordOf(stage: string): string {
  const escape = (char: string): string => `%${char.charCodeAt(0).toString(16).padStart(4, '0')}`;
  return stage.replace(/[^\w-]/g, escape) || '%';
}

/** A call has a result, whatever the job that makes it has. Empty stays empty: such a job serves no front. */
export function asCall(origin: string): string {
  return origin && Wants.Result + origin.slice(1);
}

/** `target` is the word of the stage that the job is for, or PIECE. */
export function withOrigin(origin: string, target: string, packedHead: string): string {
  return `${origin} ${target}\n${packedHead}`;
}

export function splitOrigin(text: string): { origin: string; target: string; packedHead: string } {
  const space = text.indexOf(' ');
  const end = text.indexOf('\n');
  return { origin: text.slice(0, space), target: text.slice(space + 1, end), packedHead: text.slice(end + 1) };
}
