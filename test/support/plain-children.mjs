// tap's runner puts its module hooks into every Node process and thread that a test starts, even when given a clean
// environment. Servers and their workers are to load as they do for users, so importing this takes the hooks out.
import { syncBuiltinESMExports } from 'node:module';
import threads from 'node:worker_threads';
import processOnSpawn from 'process-on-spawn';

processOnSpawn.removeAllListeners();
delete process.env.NODE_OPTIONS;
// No test needs the machine's own authorities, and reading them triples the time that Node takes to start.
delete process.env.NODE_EXTRA_CA_CERTS;
process.execArgv = process.execArgv.filter((arg) => !/@tapjs|--enable-source-maps/.test(arg));

// A thread inherits the flags that its process was started with, whatever `process.execArgv` says by now.
threads.Worker = class extends threads.Worker {
  constructor(file, options) {
    super(file, { execArgv: [], ...options });
  }
};
syncBuiltinESMExports();
