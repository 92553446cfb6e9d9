import { LOOPS, overHttp2 } from '../gateway.mjs';

overHttp2(
  { 'half a head is a 408, however it trickles': 'it ends an HTTP/2 connection instead: see floods.test.mjs' },
  LOOPS,
);
await import('../../conformance/timeouts.test.mjs');
