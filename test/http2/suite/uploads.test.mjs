import { overHttp2 } from '../gateway.mjs';

overHttp2({
  '100 Continue waits for the replies before it': 'streams wait for no others',
});
await import('../../conformance/uploads.test.mjs');
