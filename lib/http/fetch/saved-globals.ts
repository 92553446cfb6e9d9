// A library may save `fetch` or extend `Request` as it loads, which is before an app is known to be a fetch app. What it
// gets then has to take a stand-in too.

/** Of the method by which a stand-in gives its real object. */
export const REAL = Symbol('real');

type Callable = (...args: unknown[]) => unknown;

/** From this version, a Request keeps its state in private fields, which no stand-in can have. Node 24 has it. */
const PRIVATE_SINCE_UNDICI = 7;

export function unwrap(args: unknown[]): unknown[] {
  return args.map((each) => (each as { [REAL]?: () => unknown } | undefined)?.[REAL]?.() ?? each);
}

const unwrapping: ProxyHandler<Callable> = {
  apply: (real, self, args) => Reflect.apply(real, self, unwrap(args)),
  construct: (real, args, target) => Reflect.construct(real, unwrap(args), target),
};

/** Returns what undoes it, unless the app has put its own there. */
function wrapGlobal(name: string): () => void {
  const real = Reflect.get(globalThis, name) as Callable | undefined;
  if (!real) return () => {};
  const wrapped = new Proxy(real, unwrapping);
  Reflect.set(globalThis, name, wrapped);
  return () => void (Reflect.get(globalThis, name) === wrapped && Reflect.set(globalThis, name, real));
}

/** Returns what `load` does. */
export async function withTolerantGlobals<Loaded>(load: () => Promise<Loaded>): Promise<Loaded> {
  if (parseInt(process.versions.undici ?? '0') < PRIVATE_SINCE_UNDICI) return load();
  const undos = ['fetch', 'Request'].map(wrapGlobal);
  try {
    return await load();
  } finally {
    for (const undo of undos) undo();
  }
}
