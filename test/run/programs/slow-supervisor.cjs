// Preloaded. Holds a supervisor's main thread for most of the time, while its loops go on.
if (process.argv.includes('--supervise')) {
  const never = new Int32Array(new SharedArrayBuffer(4));
  console.log('the supervisor is slow');
  setInterval(() => Atomics.wait(never, 0, 0, 200), 1).unref();
}
