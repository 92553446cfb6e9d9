// An app that gets stuck and dies to order. `?id=` names a request in the journal, and is the gate that it waits for.
import { setTimeout as sleep } from 'node:timers/promises';
import { attach, block, gate, isOpen, note, worker } from '../../support/probe.mjs';

const never = new Promise(() => {});
const fail = () => {
  throw Object.assign(new Error('a deliberate crash'), { code: 'E_CRASH' });
};
const deaths = {
  throw: () => setImmediate(fail),
  reject: () => void Promise.resolve().then(fail),
  exit: () => process.exit(3),
  // For workers that are processes.
  kill: () => process.kill(process.pid, 'SIGKILL'),
};

function stuck(id) {
  note('stuck', { id });
  block(id);
  return id;
}

const stalls = {
  sync: (id) => stuck(id),
  async async(id, req) {
    await req.bytes();
    return stuck(id);
  },
  // The worker has no request at all by the time that it is stuck, so it looks idle.
  timer(id) {
    setTimeout(stuck, 5, id);
    return id;
  },
  'after-gate'(id) {
    void gate(`begin-${id}`).then(() => stuck(id));
    return id;
  },
  spin(id) {
    note('stuck', { id });
    for (;;);
  },
};

/** Notes the start of every request, which is how a test knows that none ran twice. */
const noted = (handler) => (req) => {
  const id = req.query.get('id');
  note('ran', { id });
  return handler(id, req);
};

export function make(version) {
  return {
    init(context) {
      attach(context);
      if (isOpen('poison')) fail();
      note('init', { workerId: context.workerId, version });
    },
    dispose: () => note('dispose', { version }),
    routes: {
      '/fixed': `fixed ${version}`,
      '/worker': () => worker,
      '/version': () => sleep(1, version),
      '/quick': noted((id) => id),
      '/slow': noted((id) => sleep(2, id)),
      '/held': noted((id) => gate(id).then(() => version)),
      '/stuck/:how': noted((id, req) => stalls[req.params.how](id, req)),
      '/die/:how': noted((id, req) => {
        deaths[req.params.how]();
        return never;
      }),
      '/die-later/:how': noted((id, req) => {
        setTimeout(deaths[req.params.how], Number(req.query.get('ms')));
        return id;
      }),
      '/die-streaming': noted((id) => ({
        body: (async function* () {
          yield 'begun';
          await gate(id);
          deaths.exit();
        })(),
      })),
      '/die-at-gate': noted((id) => {
        stuck(id);
        deaths.exit();
      }),
      '/throw': fail,
    },
  };
}

export default make('one');
