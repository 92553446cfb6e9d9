// The load generator of `pentaloop compare` as a program, so that it can be kept on the client's core.
// Its argument is JSON: a port, and a list of loads to run in turn. It prints the figures of the last.
import { percentileMs, runLoad } from '../../dist/cli/compare/load.js';
import { httpTraffic, tcpTraffic } from '../../dist/cli/compare/traffic.js';

/** @type {(counts: import('../../dist/cli/compare/load.js').Counts) => import('./measures.mjs').LoadFigures} */
const figuresOf = ({ latency, ...counts }) => ({
  ...counts,
  p50Ms: percentileMs(latency, 50),
  p90Ms: percentileMs(latency, 90),
  p99Ms: percentileMs(latency, 99),
  p999Ms: percentileMs(latency, 99.9),
});

/** @type {(port: number, options: import('./measures.mjs').LoadOptions) => import('../../dist/cli/compare/load.js').Traffic} */
function trafficOf(port, { message, framing = 'raw', replyBytes, paths = { '/': 1 }, method, headers = {}, body }) {
  if (message !== undefined) return tcpTraffic({ framing }, { message: Buffer.from(message), replyBytes });
  return httpTraffic(`127.0.0.1:${port}`, {
    paths: Object.entries(paths).map(([path, weight]) => ({ path, weight })),
    method,
    headers: Object.entries(headers),
    body: body === undefined ? undefined : Buffer.from(body),
  });
}

const { port, loads } = JSON.parse(process.argv[2]);
let last;
for (const options of loads) {
  const traffic = trafficOf(port, options);
  const { parts, ...whole } = await runLoad({ host: '127.0.0.1', port }, traffic, { connections: 128, ...options });
  const paths = Object.fromEntries(parts.map((part, index) => [traffic.requests[index].name, figuresOf(part)]));
  last = { ...figuresOf(whole), paths };
}
console.log(JSON.stringify(last));
