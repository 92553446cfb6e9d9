// Node's setHeader() makes a new lower-case string for each call, and uses it as a key. V8 has no cache for such a key, so
// every call goes through its runtime. This one remembers each name's key, and leaves whatever is unusual to Node's.
import { OutgoingMessage } from 'node:http';
import { symbolOf } from './node-internals.js';
import { shortcuts } from './shortcut-counts.js';

type Entries = Record<string, [name: string, value: unknown]>;
type Message = OutgoingMessage & { _header: string | null } & Record<symbol, Entries | null>;

/** Programs use few, unless they echo a client's. */
const MOST_NAMES = 512;
const NOT_IN_A_VALUE = /[^\t\x20-\x7e\x80-\xff]/;

const { setHeader: nodeSetHeader } = OutgoingMessage.prototype;
const kOutHeaders = symbolOf(new OutgoingMessage(), 'kOutHeaders') as symbol;
/** By the names that Node has accepted. */
const keys = new Map<string, string>();

/** It inherits nothing, like Node's, but V8 does not keep it as a dictionary. */
class Headers {}
Object.setPrototypeOf(Headers.prototype, null);
Reflect.deleteProperty(Headers.prototype, 'constructor');

function setHeader(this: Message, name: string, value: string | number | readonly string[]): OutgoingMessage {
  const key = keys.get(name);
  const isUsual = typeof value === 'string' ? !NOT_IN_A_VALUE.test(value) : typeof value === 'number';
  if (key !== undefined && isUsual && !this._header) {
    shortcuts.fields++;
    (this[kOutHeaders] ??= new Headers() as Entries)[key] = [name, value];
    return this;
  }
  nodeSetHeader.call(this, name, value);
  // As a property's name, a string is interned.
  if (key === undefined && keys.size < MOST_NAMES) keys.set(...(internedPair(name) as [string, string]));
  return this;
}

const internedPair = (name: string): string[] =>
  [name, name.toLowerCase()].flatMap((text) => Object.keys({ [text]: 0 }));

/** Only if the method is Node's own, and keeps its headers in the way that is known here. */
export function setHeadersCheaply(): void {
  if (!String(nodeSetHeader).includes('headers[name.toLowerCase()] = [name, value]')) return;
  const sample = new OutgoingMessage().setHeader('A', 'b') as Message;
  if (sample[kOutHeaders]?.a?.join() === 'A,b') OutgoingMessage.prototype.setHeader = setHeader as never;
}
