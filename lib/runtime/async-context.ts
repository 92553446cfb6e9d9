// Node gives each request an async context of its own. Here one native callback serves every client, so what a
// handler attaches to its context would be found by the next. A context for each job costs time, which an app pays
// only from the moment that it could tell the difference.
import { AsyncLocalStorage, type AsyncHook, AsyncResource, createHook } from 'node:async_hooks';

const state = { watched: false };

/** Notes the first call of a method, and then gets out of its way. */
function watchFirstCall(prototype: object, name: string): void {
  const method = Reflect.get(prototype, name) as (...args: unknown[]) => unknown;
  Reflect.set(prototype, name, function first(this: unknown, ...args: unknown[]): unknown {
    state.watched = true;
    if (Reflect.get(prototype, name) === first) Reflect.set(prototype, name, method);
    return method.apply(this, args);
  });
}

const hooks = Object.getPrototypeOf(createHook({})) as AsyncHook;
const { enable } = hooks;

/** For a hook that keeps no context of the app's. */
export const enableOwnHook = (hook: AsyncHook): void => void enable.call(hook);

// `run` undoes itself and `enterWith` does not. Libraries that keep contexts of their own do so through a hook.
watchFirstCall(AsyncLocalStorage.prototype, 'enterWith');
watchFirstCall(hooks, 'enable');

/** Starts each job from the context in which this was made. */
export class JobContexts {
  /** No job runs in it, so it stays as it is. */
  private readonly origin = new AsyncResource('pentaloop');

  /** Whether all jobs have the same one, as nothing could tell. */
  get shared(): boolean {
    return !state.watched;
  }

  run<Argument, Result>(job: (argument: Argument) => Result, argument: Argument): Result {
    if (!state.watched) return job(argument);
    return this.origin.runInAsyncScope(newContext).runInAsyncScope(job, undefined, argument);
  }
}

function newContext(): AsyncResource {
  return new AsyncResource('pentaloop.job');
}
