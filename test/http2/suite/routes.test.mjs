import { overHttp2 } from '../gateway.mjs';

overHttp2();
await import('../../conformance/routes.test.mjs');
