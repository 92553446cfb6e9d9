import { LOOPS, overHttp2 } from '../gateway.mjs';

overHttp2({ 'a head that never ends': 'the gateway sends only whole heads: see floods.test.mjs' }, LOOPS);
await import('../../conformance/limits.test.mjs');
