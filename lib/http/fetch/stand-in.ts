// Node's Request, Response and Headers cost more than all the rest of a request. A stand-in answers the common
// questions itself, and makes the real object for any other.

export const { Request: RealRequest, Response: RealResponse, Headers: RealHeaders, fetch: realFetch } = globalThis;

/**
 * Puts `standIn`, a prototype, under that of `sample`, and hands whatever it lacks to the object that `realOf` gives.
 * That includes the symbols under which Node keeps the state, so that its own functions accept a stand-in.
 */
export function completeStandIn<StandIn extends object>(
  standIn: StandIn,
  sample: object,
  realOf: (self: StandIn) => object,
): void {
  const prototype = Object.getPrototypeOf(sample) as object;
  for (const key of [...Reflect.ownKeys(prototype), ...Object.getOwnPropertySymbols(sample)]) {
    const found = Object.getOwnPropertyDescriptor(prototype, key);
    if (Object.hasOwn(standIn, key) || key === Symbol.toStringTag) continue;
    const get = function (this: StandIn): unknown {
      return Reflect.get(realOf(this), key);
    };
    const value = function (this: StandIn, ...args: unknown[]): unknown {
      return Reflect.apply(found?.value as () => unknown, realOf(this), args);
    };
    const descriptor = typeof found?.value === 'function' ? { value, writable: true } : { get };
    Object.defineProperty(standIn, key, { ...descriptor, configurable: true, enumerable: found?.enumerable });
  }
  // So that it inherits `constructor` as well.
  Reflect.deleteProperty(standIn, 'constructor');
  Object.setPrototypeOf(standIn, prototype);
}

/** What a body's methods give when they are called a second time. */
export function unusable(): Promise<never> {
  return Promise.reject(new TypeError('Body is unusable: Body has already been read'));
}
