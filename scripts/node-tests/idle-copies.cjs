// Preloaded. A test is its own client, and counts its requests. So an extra copy must not run it a second time.
const Module = require('node:module');

const compile = Module.prototype._compile;
Module.prototype._compile = function (source, file, ...rest) {
  const idles = Number(process.env.PENTALOOP_WORKER_ID) > 0 && file === process.argv[1];
  return compile.call(this, idles ? 'setInterval(() => {}, 60_000);' : source, file, ...rest);
};
