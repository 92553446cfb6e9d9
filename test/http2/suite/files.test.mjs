import { overHttp2 } from '../gateway.mjs';

overHttp2({ 'pipelined replies keep their order': 'it sends a FIN, which ends an HTTP/2 connection' });
await import('../../files/models.test.mjs');
