import { inspect } from 'node:util';

/** An error with a stable `code`. docs/errors.md lists them. */
export interface CodedError extends Error {
  code: string;
  /** The status that answers a request which this error ends. Without it, 500. */
  status?: number;
}

const ANSWERING =
  /^ERR_(BAD_JSON|BAD_BODY|BODY_TOO_LARGE|BODY_TIMEOUT|CLIENT_GONE|STAGE_OVERLOADED|STAGE_TIMEOUT|POOL_FULL)$/;

export function codedError(code: string, message: string, extra?: { status?: number; cause?: unknown }): CodedError {
  const error = new Error(message, extra && 'cause' in extra ? { cause: extra.cause } : undefined) as CodedError;
  error.code = code;
  if (extra?.status !== undefined) error.status = extra.status;
  Error.captureStackTrace(error, codedError);
  return error;
}

export function invalidReply(message: string, cause?: unknown): Error {
  return codedError('ERR_INVALID_REPLY', message, cause === undefined ? undefined : { cause });
}

/** The status that answers a request which ends with this error. An app's own errors stay opaque. */
export function statusOf(error: unknown): number {
  const { code, status } = (error ?? {}) as Partial<CodedError>;
  return typeof code === 'string' && ANSWERING.test(code) && status ? status : 500;
}

/** An error as plain data, to cross to another thread or process. */
export interface PackedError {
  name: string;
  message: string;
  stack?: string;
  code?: string | number;
  status?: number;
  /** One that is no error arrives as text. */
  cause?: PackedError | string;
  /** Of an AggregateError. */
  errors?: PackedError[];
}

/** Causes can form a circle. */
const DEEPEST_CAUSE = 8;
const MOST_ERRORS = 16;

/** A library's error need not be a real one, so this goes by its fields alone. Any of them may be a getter that throws. */
function fieldOf(thrown: unknown, name: string): unknown {
  try {
    return (thrown as Record<string, unknown> | undefined)?.[name];
  } catch {
    return undefined;
  }
}

function pack(thrown: unknown, depth: number): PackedError {
  const names = ['name', 'message', 'stack', 'code', 'status', 'cause', 'errors'];
  const [name, message, stack, code, status, cause, errors] = names.map((each) => fieldOf(thrown, each));
  const packed: PackedError = {
    name: typeof name === 'string' ? name : 'Error',
    message: typeof message === 'string' ? message : inspect(thrown),
    ...(typeof stack === 'string' && { stack }),
    ...((typeof code === 'string' || typeof code === 'number') && { code }),
    ...(typeof status === 'number' && { status }),
  };
  if (depth === DEEPEST_CAUSE) return packed;
  if (typeof fieldOf(cause, 'message') === 'string') packed.cause = pack(cause, depth + 1);
  else if (cause !== undefined) packed.cause = typeof cause === 'string' ? cause : inspect(cause);
  if (name === 'AggregateError' && Array.isArray(errors)) {
    packed.errors = errors.slice(0, MOST_ERRORS).map((each) => pack(each, DEEPEST_CAUSE));
  }
  return packed;
}

export function packError(thrown: unknown): PackedError {
  return pack(thrown, 0);
}

export function unpackError({ name, message, stack, cause, errors, ...fields }: PackedError): Error {
  const options = cause === undefined ? undefined : { cause: typeof cause === 'string' ? cause : unpackError(cause) };
  const error = errors ? new AggregateError(errors.map(unpackError), message, options) : new Error(message, options);
  Object.defineProperty(error, 'name', { value: name, configurable: true, writable: true });
  error.stack = stack ?? `${name}: ${message}`;
  return Object.assign(error, fields);
}

function describePacked({ name, message, stack, cause }: PackedError): string {
  // A stack that was captured before the message was set lacks it.
  const own = stack === undefined ? message : stack.includes(message) ? stack : `${name}: ${message}\n  ${stack}`;
  if (cause === undefined) return own;
  return `${own}\n  Caused by: ${typeof cause === 'string' ? cause : describePacked(cause)}`;
}

/** For a report: the stack, or else the message, and those of its causes. */
export function stackOf(thrown: unknown): string {
  return describePacked(packError(thrown));
}
