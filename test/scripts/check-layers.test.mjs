import t from 'tap';
import { spawnNode } from '../support/cli.mjs';
import { scratch } from '../support/scratch.mjs';

const check = (t, files) => spawnNode(t, ['scripts/check-layers.mjs', scratch(t, files)]).exit();

t.test('includes and imports that run the right way pass', async (t) => {
  const result = await check(t, {
    'native/sys/a.cc': '#ifdef __linux__\n#include <sys/epoll.h>\n#endif',
    'native/memory/a.h': '#include "sys/a.h"',
    'native/loop/a.cc': '#include "codec/a.h"\n// #include <uv.h>',
    'native/binding/a.cc': '#include <napi.h>\n#include "loop/a.h"',
    'lib/bridge/a.ts': "import './addon.js'; import '../errors.js'; import type {} from '../types/a.js';",
    'lib/http/a.ts': "import '../bridge/a.js'; // import '../cli/a.js';",
    'lib/cli/a.ts': "import '../index.js';",
  });
  t.match(result, { code: 0, stderr: /^$/ });
});

t.test('each broken rule is reported with its place', async (t) => {
  const broken = {
    'native/sys/up.cc': '#include "loop/a.h"',
    'native/codec/up.h': '#include "loop/a.h"',
    'native/codec/around.h': '#include "../loop/a.h"',
    'native/codec/io.cc': '#include "sys/transfer.h"',
    'native/loop/napi.cc': '#include <napi.h>',
    'native/loop/uv.cc': '#  include "uv.h"',
    'native/loop/os.cc': '#if defined(__APPLE__)',
    'native/binding/epoll.cc': '#include <sys/epoll.h>',
    'lib/errors.ts': "import './http/a.js';",
    'lib/bridge/up.ts': "export { a } from '../http/a.js';",
    'lib/http/addon.ts': "import { nativePart } from '../bridge/addon.js';",
    'lib/http/loader.ts': "const load = require('node-gyp-build');",
    'lib/index.ts': "await import('./cli/main.js');",
  };
  const { code, stderr } = await check(t, { ...broken, 'native/stray/a.cc': '' });
  t.equal(code, 1);
  const places = stderr.match(/^\S+(?=: )/gm);
  t.same(places.sort(), [...Object.keys(broken).map((file) => `${file}:1`), 'native/stray/a.cc'].sort());
});

t.test('folders of lib/ that import each other in a circle are reported', async (t) => {
  const { code, stderr } = await check(t, {
    'native/sys/a.cc': '',
    'lib/http/a.ts': "import '../stages/a.js';",
    'lib/stages/a.ts': "import type {} from '../runtime/a.js';",
    'lib/runtime/a.ts': "import '../http/b.js';",
    'lib/tcp/a.ts': "import '../runtime/a.js';",
  });
  t.equal(code, 1);
  t.match(stderr, 'lib/http/a.ts:1: folders import each other in a circle: http > stages > runtime > http');
  t.notMatch(stderr, 'lib/tcp');
});
