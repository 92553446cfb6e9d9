// Ways to measure a subject.
import { inBench } from './install.mjs';
import { launch, outputOf } from './processes.mjs';

/** @typedef {import('./types.mjs').Measure} Measure */
/** @typedef {import('./types.mjs').Metrics} Metrics */

/**
 * Runs a load, and adds the server's CPU time for each of the `count` things that it did.
 * @param {import('./types.mjs').Server} server
 * @param {() => Promise<Metrics & { count: number }>} load
 * @returns {Promise<Metrics>}
 */
export async function withCpu(server, load) {
  const before = server.usage();
  const { count, ...metrics } = await load();
  const after = server.usage();
  if (!(count > 0)) throw new Error('no request succeeded');
  const [userUs, systemUs] = ['userMs', 'systemMs'].map((key) => ((after[key] - before[key]) * 1000) / count);
  return { ...metrics, userUs, systemUs, cpuUs: userUs + systemUs };
}

/**
 * Runs a client program on the client's core.
 * @param {string[]} command
 * @param {import('./types.mjs').Context} context
 * @returns {Promise<string>} its standard output
 */
export function runClient(command, { clientCpus, durationMs }) {
  return outputOf(launch(command, clientCpus, { DURATION_MS: String(durationMs) }));
}

/**
 * Measures while a busy process takes half of the server's core, so that the server is the limit and not the client.
 * @param {Measure} measure
 * @returns {Measure}
 */
export function onHalfACore(measure) {
  /** @type {Measure} */
  const crowded = async (server, context) => {
    const rival = launch(['sh', '-c', 'while :; do :; done'], context.serverCpus);
    try {
      return await measure(server, context);
    } finally {
      rival.signal('SIGKILL');
      await rival.ended;
    }
  };
  return Object.assign(crowded, { needs: measure.needs });
}

/** @type {(text: string) => Metrics} */
const lastLineOf = (text) => JSON.parse(text.trim().split('\n').at(-1));

/**
 * For `program` subjects: the JSON object on the last line that they print.
 * @type {Measure}
 */
export const output = async (server, { durationMs }) => lastLineOf(await server.run({ DURATION_MS: `${durationMs}` }));

/**
 * @typedef {object} WrkOptions
 * @property {string} [path]
 * @property {string} [method]
 * @property {Record<string, string>} [headers]
 * @property {string} [body]
 * @property {number} [connections] Default: 128.
 * @property {number} [pipeline]
 * @property {{ path: string, oneIn: number }} [other] Some of the requests go to this path.
 * @property {'http' | 'https'} [scheme]
 * @property {string} [expect] The reply's body, checked before each run so that every subject does the same job.
 */

/**
 * A closed loop from wrk. Replies of 400 and above do not count towards the rate.
 * @param {WrkOptions} [options]
 * @returns {Measure}
 */
export function wrk(options = {}) {
  const { path = '/', method = 'GET', headers = {}, body, connections = 128, pipeline = 1, scheme = 'http' } = options;
  /** @type {Measure} */
  const measure = async (server, { durationMs, clientCpus }) => {
    const url = `${scheme}://127.0.0.1:${server.port}${path}`;
    if (options.expect !== undefined) {
      const reply = await fetch(url, { method, body, headers: { ...headers, Connection: 'close' } });
      const text = await reply.text();
      if (text !== options.expect) throw new Error(`wrong reply: ${reply.status} ${text.slice(0, 80)}`);
    }
    const command = [
      ...['wrk', '-t1', `-c${connections}`, '-d1h', '--timeout', '10s', '-s', inBench('harness/wrk.lua')],
      ...Object.entries(headers).flatMap(([name, value]) => ['-H', `${name}: ${value}`]),
      ...[url, '--', method, String(pipeline), ...(body === undefined ? [] : [body])],
    ];
    return withCpu(server, async () => {
      // wrk's own duration is in whole seconds, but it also reports when interrupted.
      const { other } = options;
      const client = launch(command, clientCpus, other && { OTHER_PATH: other.path, ONE_IN: String(other.oneIn) });
      const timer = setTimeout(() => client.signal('SIGINT'), durationMs);
      const result = lastLineOf(await outputOf(client, durationMs + 10_000).finally(() => clearTimeout(timer)));
      const count = result.replies - result.badStatuses;
      return {
        count,
        rate: (count * 1e6) / result.durationUs,
        // With a pipeline wrk times only the last reply of each batch, and its percentiles come out wrong.
        ...(pipeline === 1 && { p50Ms: result.p50Us / 1000, p99Ms: result.p99Us / 1000 }),
        errors: result.badStatuses + result.socketErrors,
      };
    });
  };
  return Object.assign(measure, { needs: ['wrk'] });
}

/**
 * @typedef {object} LoadOptions
 * @property {Record<string, number>} [paths] With their weights. Default: `/`.
 * @property {string} [method]
 * @property {Record<string, string>} [headers]
 * @property {string} [body]
 * @property {string} [message] For TCP, in place of the four above.
 * @property {import('../../dist/cli/compare/traffic.js').TcpProtocol['framing']} [framing] Default: `raw`.
 * @property {number} [replyBytes] The size of a raw reply. Default: whatever one read brings.
 * @property {number} [connections] Default: 128.
 * @property {number} [pipeline]
 * @property {number} [rate] Per second, for an open loop. Default: a closed loop.
 * @property {boolean} [poisson] For an open loop with random gaps.
 * @property {number} [durationMs] Default: the run's.
 */

/**
 * @typedef {Omit<import('../../dist/cli/compare/load.js').Counts, 'latency'> &
 *   Record<'p50Ms' | 'p90Ms' | 'p99Ms' | 'p999Ms', number | null>} LoadFigures
 */

/**
 * Runs loads from pentaloop's own generator, one straight after the other.
 * @param {import('./types.mjs').Server} server
 * @param {import('./types.mjs').Context} context
 * @param {...LoadOptions} loads
 * @returns {Promise<LoadFigures & { paths: Record<string, LoadFigures> }>} the figures of the last
 */
export async function runLoads({ port }, context, ...loads) {
  const plan = { port, loads: loads.map((options) => ({ durationMs: context.durationMs, ...options })) };
  const command = [process.execPath, inBench('harness/load-client.mjs'), JSON.stringify(plan)];
  return lastLineOf(await runClient(command, context));
}

/**
 * A closed or open loop from pentaloop's own generator. Refusals count among the errors.
 * @param {LoadOptions & { latencyOf?: string }} [options] `latencyOf` is a path. Default: all of them.
 * @returns {Measure}
 */
export function load({ latencyOf, ...options } = {}) {
  return (server, context) =>
    withCpu(server, async () => {
      const result = await runLoads(server, context, options);
      const { p50Ms, p99Ms, p999Ms } = latencyOf ? result.paths[latencyOf] : result;
      return { count: result.served, rate: result.rate, p50Ms, p99Ms, p999Ms, errors: result.errors + result.refusals };
    });
}
