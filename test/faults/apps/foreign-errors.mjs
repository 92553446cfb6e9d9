import { call } from 'pentaloop';

// Errors made as better-sqlite3 and other older libraries make theirs: they only inherit from Error.
function DriverError(message, code, cause) {
  Object.defineProperty(this, 'message', { value: message, writable: true, configurable: true });
  Error.captureStackTrace(this, DriverError);
  Object.assign(this, { code }, cause && { cause });
}
Object.setPrototypeOf(DriverError.prototype, Error.prototype);
Object.defineProperty(DriverError.prototype, 'name', { value: 'DriverError' });

function fail() {
  throw new DriverError('no such table', 'E_TABLE', new DriverError('no such file', 'E_FILE'));
}

export default {
  init: ({ data }) => data?.failsAtOnce && fail(),
  stages: { failing: { handle: fail } },
  routes: {
    '/throw': () => (setImmediate(fail), ''),
    '/reject': () => (void Promise.resolve().then(fail), ''),
    '/stage': () =>
      call('failing').catch(({ name, message, code, stack, cause }) => ({
        json: { name, message, code, stack, cause: { name: cause?.name, message: cause?.message, code: cause?.code } },
      })),
  },
};
