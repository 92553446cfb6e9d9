// Calls between the first copy and the others. Those of one copy arrive in the order in which it made them.
import { type PackedError, packError, unpackError } from '../../errors.js';
import { clearTimeout, setTimeout } from '../../timers.js';

/** The answer of a copy that has nothing of that name, or has gone. */
export const NOBODY = Symbol('nobody');

export type Handler<Args extends unknown[]> = (from: number, ...args: Args) => unknown;

interface Call {
  type: 'call';
  name: string;
  args: unknown[];
  /** Set if an answer is wanted. */
  id?: string;
}
type Answer =
  | { type: 'value'; id: string; value: unknown }
  | { type: 'error'; id: string; error: PackedError }
  | { type: 'nobody'; id: string };
type Message = Call | Answer;

interface Waiting {
  to: number;
  resolve(value: unknown): void;
  reject(error: unknown): void;
}

class Peers {
  workerId = 0;
  private send: (to: number, message: Message) => void = () => {};
  /** Each with the groups that it has joined. */
  private readonly live = new Map<number, Set<string>>();
  private readonly handlers = new Map<string, Handler<unknown[]>>();
  private readonly waiting = new Map<string, Waiting>();
  private count = 0;

  get isFirst(): boolean {
    return this.workerId === 0;
  }

  open(workerId: number, send: (to: number, message: Message) => void): void {
    [this.workerId, this.send] = [workerId, send];
    this.on('join', (from, group: string) => this.live.get(from)?.add(group));
  }

  add(workerId: number): void {
    this.live.set(workerId, new Set());
  }

  remove(workerId: number): void {
    this.live.delete(workerId);
    for (const [id, { to }] of this.waiting) if (to === workerId) this.settle({ type: 'nobody', id });
  }

  /** In the first copy: the others, or those of them that have joined a group. */
  others(group?: string): number[] {
    return [...this.live].flatMap(([id, groups]) => (group === undefined || groups.has(group) ? id : []));
  }

  join(group: string): void {
    this.post(0, 'join', group);
  }

  /** Nothing is told of what the handler of a `post` throws, so that has to deal with it. */
  on<Args extends unknown[]>(name: string, handler: Handler<Args>): void {
    this.handlers.set(name, handler as Handler<unknown[]>);
  }

  post(to: number, name: string, ...args: unknown[]): void {
    if (this.live.has(to)) this.send(to, { type: 'call', name, args });
  }

  /** It waits for as long as that copy is busy. When the first copy ends, so do those that wait for it. */
  ask<Value>(to: number, name: string, ...args: unknown[]): Promise<Value | typeof NOBODY> {
    if (!this.live.has(to)) return Promise.resolve(NOBODY);
    // A copy that replaces this one has its number, and must not take a late answer for its own.
    const id = `${process.pid}/${this.count++}`;
    return new Promise((resolve, reject) => {
      this.send(to, { type: 'call', name, args, id });
      this.waiting.set(id, { to, resolve, reject });
    });
  }

  onMessage(from: number, body: unknown): void {
    const message = body as Message;
    if (message.type === 'call') void this.answer(from, message);
    else this.settle(message);
  }

  private async answer(from: number, { name, args, id }: Call): Promise<void> {
    const handler = this.handlers.get(name);
    const asker = this.live.get(from);
    const reply = (make: (id: string) => Answer): void => {
      if (id !== undefined && asker && this.live.get(from) === asker) this.send(from, make(id));
    };
    if (!handler) return reply((id) => ({ type: 'nobody', id }));
    try {
      const value = await handler(from, ...args);
      reply((id) => ({ type: 'value', id, value }));
    } catch (thrown) {
      reply((id) => ({ type: 'error', id, error: packError(thrown) }));
    }
  }

  private settle(answer: Answer): void {
    const waiting = this.waiting.get(answer.id);
    this.waiting.delete(answer.id);
    if (answer.type !== 'error') waiting?.resolve(answer.type === 'value' ? answer.value : NOBODY);
    else waiting?.reject(unpackError(answer.error));
  }
}

export const peers = new Peers();

/** Settles as `promise` does, or after `limitMs` as `otherwise` does. */
export async function within<Value>(promise: Promise<Value>, limitMs: number, otherwise: () => Value): Promise<Value> {
  let timer: NodeJS.Timeout | undefined;
  try {
    return await Promise.race([
      promise,
      new Promise((resolve) => (timer = setTimeout(resolve, limitMs))).then(otherwise),
    ]);
  } finally {
    clearTimeout(timer);
  }
}
