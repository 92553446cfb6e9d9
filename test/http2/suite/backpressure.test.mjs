import { overHttp2 } from '../gateway.mjs';

overHttp2({
  'a client that pipelines and never reads takes bounded memory': 'it has no pipelining: see floods.test.mjs',
});
await import('../../conformance/backpressure.test.mjs');
