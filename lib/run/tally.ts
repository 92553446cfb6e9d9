// A copy's figures for the admin port: the program's own metrics, and its requests, from the events of node:http.
import { subscribe } from 'node:diagnostics_channel';
import type { ServerResponse } from 'node:http';
import { performance } from 'node:perf_hooks';
import type { Counters } from '../bridge/counters.js';
import { attachMetrics } from '../monitoring/metrics/place.js';
import { STATUS_CLASSES } from '../monitoring/stats.js';

export function count(counters: Counters, metrics: number, block: number): void {
  attachMetrics(metrics, block);
  const [requests, inFlight] = [counters.cell(block, 'requests'), counters.cell(block, 'inFlight')];
  const statuses = STATUS_CLASSES.map((status) => counters.cell(block, `status${status}`));
  subscribe('http.server.request.start', (message) => {
    const { response } = message as { response: ServerResponse };
    const startedAt = performance.now();
    inFlight[0]++;
    response.on('close', () => {
      inFlight[0]--;
      if (!response.headersSent) return;
      requests[0]++;
      const status = statuses[Math.floor(response.statusCode / 100) - 2] as Float64Array | undefined;
      if (status) status[0]++;
      counters.record(block, 'replyTimes', (performance.now() - startedAt) * 1000);
    });
  });
}
