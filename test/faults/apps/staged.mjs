// `make` takes each stage's settings. A request names a stage, and what to do in it.
import { call, forward } from 'pentaloop';
import { attach, block, note, worker } from '../../support/probe.mjs';

const sleeper = new Int32Array(new SharedArrayBuffer(4));

const actions = {
  quick: ({ id }) => id,
  block({ id, gate = id }) {
    block(gate);
    return id;
  },
  // Holds the thread as computing would, so that capacity does not depend on the machine's free CPUs.
  work({ ms }) {
    Atomics.wait(sleeper, 0, 0, Number(ms));
    return worker;
  },
  bounce: (order) =>
    order.left > 0 ? pass({ ...order, left: order.left - 1, stage: order.other, other: order.stage }) : order.id,
  recurse: (order) => (order.left > 0 ? call(order.stage, { ...order, left: order.left - 1 }) : order.id),
  die: () => process.exit(3),
};

function handle(order) {
  if (order.id !== undefined) note('ran', { id: order.id });
  return actions[order.action](order);
}

const pass = (order) => forward(order.stage, order);
const orderOf = (req) => ({ ...Object.fromEntries(req.query), ...req.params });

export function make(settings, tcp) {
  const common = {
    init(context) {
      attach(context);
      note('init', { stage: context.stage, workerId: context.workerId, workerCount: context.workerCount });
    },
    dispose: () => note('dispose'),
    stages: Object.fromEntries(Object.entries(settings).map(([name, stage]) => [name, { handle, ...stage }])),
  };
  if (tcp) return { ...common, tcp: { ...tcp, framing: 'line', message: (line) => pass(JSON.parse(line)) } };
  return {
    ...common,
    routes: {
      '/cheap': () => 'cheap',
      '/forward/:stage/:action': (req) => pass(orderOf(req)),
      '/call/:stage/:action': (req) => call(req.params.stage, orderOf(req)),
      '/catch/:stage/:action': (req) => call(req.params.stage, orderOf(req)).catch((error) => error.code),
    },
  };
}
