import { overHttp2 } from '../gateway.mjs';

overHttp2({
  'a target in absolute form': 'HTTP/2 has the parts of a target apart',
});
await import('../../conformance/request.test.mjs');
