// A cache that speaks the Redis protocol: GET, SET (with EX, PX and NX), DEL, INCR and PING.
//
//     pentaloop serve --config examples/cache.json
//     redis-cli -p 6380 set greeting hello
//
// Every worker sees the same keys, under any model, and they outlast a reload.
import { defineApp } from 'pentaloop';
import { sharedDict } from 'pentaloop/io';

const cache = sharedDict('cache');

const [LF, CR, STAR, DOLLAR, ZERO] = Buffer.from('\n\r*$0');
const INCOMPLETE = 0;
const MALFORMED = -1;

/** Reads the line `<marker><digits>\r\n`, and returns its end. The number is left in `header.count`. */
const header = {
  count: 0,
  read(bytes: Buffer, start: number, marker: number): number {
    if (start >= bytes.length) return INCOMPLETE;
    if (bytes[start] !== marker) return MALFORMED;
    let at = start + 1;
    for (this.count = 0; at < start + 10 && bytes[at] >= ZERO && bytes[at] <= ZERO + 9; at++) {
      this.count = this.count * 10 + bytes[at] - ZERO;
    }
    if (at + 2 > bytes.length) return INCOMPLETE;
    return at > start + 1 && bytes[at] === CR && bytes[at + 1] === LF ? at + 2 : MALFORMED;
  },
};

/** Walks an array of bulk strings, which is how clients send a command, and returns its end. */
function scan(bytes: Buffer, onWord?: (start: number, end: number) => void): number {
  let at = header.read(bytes, 0, STAR);
  for (let words = header.count; words > 0 && at > 0; words--) {
    const start = header.read(bytes, at, DOLLAR);
    if (start <= 0) return start;
    const end = start + header.count;
    if (end + 2 > bytes.length) return INCOMPLETE;
    if (bytes[end] !== CR || bytes[end + 1] !== LF) return MALFORMED;
    onWord?.(start, end);
    at = end + 2;
  }
  return at;
}

/** Latin-1 gives each byte a character, so keys and values may be any bytes. */
function wordsOf(command: Buffer): string[] | undefined {
  const text = command.toString('latin1');
  // A plain line, as typed into telnet.
  if (command[0] !== STAR) return text.match(/[^ \t\r\n]+/g) ?? [];
  const words: string[] = [];
  return scan(command, (start, end) => words.push(text.slice(start, end))) > 0 ? words : undefined;
}

const bulk = (text: string | undefined): string => (text === undefined ? '$-1\r\n' : `$${text.length}\r\n${text}\r\n`);
/** An error is one line, whatever the client's words in it hold. */
const failure = (message: string): string => `-ERR ${message.slice(0, 200).replace(/[^ -~]/g, ' ')}\r\n`;

function set(words: string[]): string {
  let ttlMs = 0;
  let onlyIfMissing = false;
  for (let i = 3; i < words.length; i++) {
    const option = words[i].toUpperCase();
    if (option === 'NX') onlyIfMissing = true;
    else if (option !== 'EX' && option !== 'PX') return failure('syntax error');
    else if (/^[1-9]\d*$/.test(words[++i])) ttlMs = Number(words[i]) * (option === 'EX' ? 1000 : 1);
    else return failure("invalid expire time in 'set' command");
  }
  // An integer that a double holds exactly is stored as one, so that INCR can work on it atomically.
  const value = /^(0|-?[1-9]\d{0,14})$/.test(words[2]) ? Number(words[2]) : words[2];
  if (onlyIfMissing) return cache.add(words[1], value, { ttlMs }) ? '+OK\r\n' : bulk(undefined);
  cache.set(words[1], value, ttlMs > 0 ? { ttlMs } : undefined);
  return '+OK\r\n';
}

/** `min` and `max` count the words, the command's name included. */
const commands = new Map<string, { min: number; max: number; run(words: string[]): string }>([
  ['GET', { min: 2, max: 2, run: (words) => bulk(cache.get(words[1])?.toString()) }],
  ['SET', { min: 3, max: 6, run: set }],
  [
    'DEL',
    { min: 2, max: Infinity, run: (words) => `:${words.slice(1).filter((key) => cache.delete(key)).length}\r\n` },
  ],
  ['INCR', { min: 2, max: 2, run: (words) => `:${cache.incr(words[1])}\r\n` }],
  ['PING', { min: 1, max: 2, run: (words) => (words.length > 1 ? bulk(words[1]) : '+PONG\r\n') }],
]);

function execute(words: string[]): string {
  const command = commands.get(words[0]) ?? commands.get(words[0].toUpperCase());
  if (!command) return failure(`unknown command '${words[0]}'`);
  if (words.length < command.min || words.length > command.max) {
    return failure(`wrong number of arguments for '${words[0].toLowerCase()}' command`);
  }
  try {
    return command.run(words);
  } catch (error) {
    const { code, message } = error as Error & { code?: string };
    return failure(code === 'ERR_NOT_A_NUMBER' ? 'value is not an integer or out of range' : message);
  }
}

export default defineApp({
  tcp: {
    stateless: true,
    framing(bytes) {
      const end = bytes[0] === STAR ? scan(bytes) : bytes.indexOf(LF) + 1;
      // What is malformed is passed on as it is, so that the client is told.
      return end === MALFORMED ? bytes.length : end;
    },
    message(command, conn) {
      const words = wordsOf(command);
      if (!words) return conn.end(failure('Protocol error'));
      if (words.length === 0) return undefined;
      const reply = execute(words);
      // A string goes out as UTF-8, which is the same only for ASCII.
      return /[\x80-\xff]/.test(reply) ? Buffer.from(reply, 'latin1') : reply;
    },
  },
});
