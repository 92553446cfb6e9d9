// An app that spends its time writing to all that it shares: its ring, a dictionary and the bus.
import { publish, subscribe } from 'pentaloop';
import { sharedDict } from 'pentaloop/io';

const SIZE = 200_000;
const state = sharedDict('state');
const heard = { whole: 0, torn: 0, last: undefined };

/** Each value is one byte many times, so a mix of two shows. */
const isWhole = (bytes) => bytes.length === SIZE && bytes.equals(Buffer.alloc(SIZE, bytes[0]));

async function listen() {
  for (;;) {
    try {
      for await (const message of subscribe('all')) {
        if (typeof message === 'string') heard.last = message;
        else heard[isWhole(message) ? 'whole' : 'torn']++;
      }
      return;
    } catch (error) {
      if (error.code !== 'ERR_SLOW_SUBSCRIBER') throw error;
    }
  }
}

export default {
  init: () => void listen(),
  routes: {
    '/write/:n'({ params: { n } }) {
      const bytes = Buffer.alloc(SIZE, Number(n));
      for (let key = 0; key < 32; key++) state.set(`key ${key}`, bytes);
      publish('all', bytes);
      state.incr('writes');
      return bytes;
    },
    '/say/:text'({ params: { text } }) {
      publish('all', text);
      return 'said';
    },
    '/heard': () => ({ json: heard }),
  },
};
