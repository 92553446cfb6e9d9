// Runs an expression in another thread of this process, even one that is busy. V8 interrupts JavaScript for it; in a
// synchronous native call, it runs when that returns. The session is in-process, so no port is opened.
import type * as Inspector from 'node:inspector';
import { setImmediate as nextTurn } from 'node:timers/promises';
import { isMainThread } from 'node:worker_threads';
import { probeKey } from './frames.js';

interface Answer {
  result?: { value?: unknown };
  exceptionDetails?: unknown;
}
type Params = Inspector.Runtime.EvaluateParameterType;

/** Loaded on first use, since a Node that was built without the inspector throws here. */
export function newSession(): Inspector.Session {
  // eslint-disable-next-line @typescript-eslint/no-require-imports
  const session = new (require('node:inspector') as typeof Inspector).Session();
  // Its events would enter the program's domain, which throws if a sample has interrupted node:domain itself.
  return Object.assign(session, { domain: null });
}

/** A session with its own thread answers before `post` returns. */
export function postNow<Result>(session: Inspector.Session, method: string, params?: object): Result {
  let answer: [Error | null, unknown] = [new Error(`${method} got no answer`), undefined];
  session.post(method, params, (error, result) => (answer = [error, result]));
  if (answer[0]) throw answer[0];
  return answer[1] as Result;
}

function askWorker(
  session: Inspector.Session,
  threadId: number,
  params: Params,
  done: (answer?: Answer) => void,
): void {
  let own: string | undefined;
  session.on('NodeWorker.attachedToWorker', ({ params: { sessionId, workerInfo } }) => {
    // Its `workerId` is a number of the session's. Only the title has the thread's.
    if (Number(/\d+/.exec(workerInfo.title)) === threadId) own = sessionId;
  });
  session.on('NodeWorker.receivedMessageFromWorker', ({ params: { message } }) =>
    done((JSON.parse(message) as { result?: Answer }).result),
  );
  session.on('NodeWorker.detachedFromWorker', ({ params: { sessionId } }) => sessionId === own && done());
  // The workers that exist are announced before this is answered.
  session.post('NodeWorker.enable', { waitForDebuggerOnStart: false }, () => {
    if (own === undefined) return done();
    const message = JSON.stringify({ id: 1, method: 'Runtime.evaluate', params });
    session.post('NodeWorker.sendMessageToWorker', { sessionId: own, message }, (error) => error && done());
  });
}

/** `threadId` is Node's, 0 for the main thread. Resolves with undefined if it throws, or the thread ends first. */
export async function evaluateIn(threadId: number, expression: string): Promise<unknown> {
  const session = newSession();
  // Only the main thread's inspector knows the workers.
  if (isMainThread) session.connect();
  else session.connectToMainThread();
  const params = { expression, returnByValue: true, silent: true };
  const answer = await new Promise<Answer | undefined>((resolve) => {
    if (threadId === 0) session.post('Runtime.evaluate', params, (_, result) => resolve(result));
    else askWorker(session, threadId, params, resolve);
  });
  // The session must not be destroyed from inside its own callback.
  await nextTurn();
  session.disconnect();
  // What was thrown comes as the result.
  return answer?.exceptionDetails ? undefined : answer?.result?.value;
}

/** Calls a method of a thread's probe (probe.ts). Undefined if it has none, or Node has no inspector. */
export function askProbe<Answer>(
  { threadId, counters }: { threadId: number; counters: number },
  method: 'sample' | 'late' | 'where' | 'sampling',
  argument?: unknown,
): Promise<Answer | undefined> {
  const expression = `process[Symbol.for('${probeKey(counters)}')]?.${method}(${JSON.stringify(argument)})`;
  return evaluateIn(threadId, expression).catch(() => undefined) as Promise<Answer | undefined>;
}
