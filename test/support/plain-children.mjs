// tap's runner puts its module hooks into every Node process that a test starts, even when given a clean
// environment. Servers and their workers are to load as they do for users, so importing this takes the hooks out.
import processOnSpawn from 'process-on-spawn';

processOnSpawn.removeAllListeners();
delete process.env.NODE_OPTIONS;
process.execArgv = process.execArgv.filter((arg) => !arg.includes('@tapjs'));
