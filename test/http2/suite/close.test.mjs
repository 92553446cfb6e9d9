import { LOOPS, overHttp2 } from '../gateway.mjs';

overHttp2({}, LOOPS);
await import('../../conformance/close.test.mjs');
