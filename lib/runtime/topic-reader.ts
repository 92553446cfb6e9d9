// Ends a subscription with the reply whose body reads it. A generator that waits for a message cannot be ended from
// outside, so on a quiet topic it would outlive its client.
import { AsyncLocalStorage } from 'node:async_hooks';
import { setMaxListeners } from 'node:events';
import { codedError } from '../errors.js';
import { LazySignal } from './lazy-signal.js';

type Subscription = Required<Pick<AsyncIterator<string | Buffer>, 'next' | 'return'>>;

const contexts = new AsyncLocalStorage<Reader>();
/** Before Node 24, following an `await` slows every promise of the thread. So it begins once it has been missed. */
let followsAwait = parseInt(process.versions.node) >= 24;
let pulling: Reader | undefined;
let openReaders = 0;

/** Such as that of a generator which never began, and so runs no `finally`. */
const neverRead = new FinalizationRegistry<Subscription>((subscription) => void subscription.return());

/** A reply's body, as the reader of subscriptions. */
export class Reader {
  private readonly over = new LazySignal();
  private open = true;

  constructor() {
    openReaders++;
  }

  /** That of the reply whose body is running. */
  static signal(): AbortSignal | undefined {
    const reader = pulling ?? contexts.getStore();
    followsAwait ||= !reader && openReaders > 0;
    if (reader) setMaxListeners(0, reader.over.signal);
    return reader?.over.signal;
  }

  /** `next` asks the body for a piece. */
  static pull<Result>(reader: Reader, next: () => Result): Result {
    pulling = reader;
    try {
      return followsAwait ? contexts.run(reader, next) : next();
    } finally {
      pulling = undefined;
    }
  }

  close(): void {
    if (this.open) openReaders--;
    this.open = false;
    this.over.abort(() => codedError('ERR_CLIENT_GONE', 'The reply has ended'));
  }
}

/** What the app gets of a subscription. The hub does not hold this, so it can be found to have been dropped. */
export function handOut(subscription: Subscription, onFirstRead?: () => void): AsyncIterableIterator<string | Buffer> {
  let read = false;
  const iterator: AsyncIterableIterator<string | Buffer> = {
    next() {
      if (!read) {
        read = true;
        neverRead.unregister(iterator);
        onFirstRead?.();
      }
      return subscription.next();
    },
    return: () => subscription.return(),
    [Symbol.asyncIterator]: () => iterator,
  };
  neverRead.register(iterator, subscription, iterator);
  return iterator;
}
