import { once } from 'node:events';
import { call, publish, subscribe } from 'pentaloop';
import { attach, block, isOpen, note } from '../support/probe.mjs';

const EVERY_SECOND = '* * * * * *';

const jobs = {
  async plain({ scheduledAt }) {
    note('tick', { at: scheduledAt.getTime() });
    publish('doubled', `${await call('double', 21)}`);
  },
  blocking() {
    note('begin');
    block('finish');
    note('end');
  },
  async patient({ signal }) {
    note('begin');
    await once(signal, 'abort');
    await new Promise((resolve) => setTimeout(resolve, 20));
    note('aborted', { code: signal.reason.code });
  },
  faulty() {
    note('begin');
    if (isOpen('mended')) return;
    if (isOpen('fatal')) process.exit(3);
    throw new Error('the disk is full');
  },
};

export const make = (job, more) => ({
  init(context) {
    attach(context);
    note('init', { workerId: context.workerId, workerCount: context.workerCount, schedule: context.schedule });
  },
  dispose: () => note('dispose'),
  schedule: { job: { cron: EVERY_SECOND, run: jobs[job], ...more } },
  stages: { double: { handle: (number) => number * 2 } },
  routes: {
    '/': () => (note('request'), 'ok'),
    '/exit': () => process.exit(1),
    '/heard': async ({ signal }) => {
      for await (const message of subscribe('doubled', { signal })) return message;
    },
  },
});
