import { overHttp2 } from '../gateway.mjs';

overHttp2();
await import('../../adapters/frameworks.test.mjs');
