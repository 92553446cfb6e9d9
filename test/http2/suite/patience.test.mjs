import { LOOPS, overHttp2 } from '../gateway.mjs';

overHttp2({}, LOOPS);
await import('../../conformance/patience.test.mjs');
