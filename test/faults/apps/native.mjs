// An app whose work lies where no JavaScript runs, and so where Node cannot end it.
import { execSync } from 'node:child_process';
import bcrypt from 'bcrypt';
import { attach, note } from '../../support/probe.mjs';

let journal;

export default {
  init(context) {
    attach(context);
    journal = context.data.journal;
  },
  routes: {
    '/quick': () => 'quick',
    // Until the test has ended, which removes the journal.
    '/exec'() {
      note('stuck');
      execSync('while [ -d "$JOURNAL" ]; do sleep 0.1; done', { env: { ...process.env, JOURNAL: journal } });
    },
    // The work outlasts its request, and has a second step.
    '/hash'() {
      void (async () => {
        await bcrypt.hash('first', 12);
        await bcrypt.hash('second', 10);
        note('hashed');
      })();
      return 'hashing';
    },
  },
};
