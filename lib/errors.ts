import { inspect } from 'node:util';

/** An error with a stable `code`. docs/errors.md lists them. */
export interface CodedError extends Error {
  code: string;
  /** The status that answers a request which this error ends. Without it, 500. */
  status?: number;
}

const ANSWERING = /^ERR_(BAD_JSON|BAD_BODY|BODY_TOO_LARGE|BODY_TIMEOUT|CLIENT_GONE|STAGE_OVERLOADED|POOL_FULL)$/;

export function codedError(code: string, message: string, extra?: { status?: number; cause?: unknown }): CodedError {
  const error = new Error(message, extra && 'cause' in extra ? { cause: extra.cause } : undefined) as CodedError;
  error.code = code;
  if (extra?.status !== undefined) error.status = extra.status;
  Error.captureStackTrace(error, codedError);
  return error;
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
}

export function packError(thrown: unknown): PackedError {
  const fields = (typeof thrown === 'object' && thrown !== null ? thrown : {}) as Record<string, unknown>;
  const { name, message, stack, code, status } = fields;
  return {
    name: typeof name === 'string' ? name : 'Error',
    message: typeof message === 'string' ? message : inspect(thrown),
    ...(typeof stack === 'string' && { stack }),
    ...((typeof code === 'string' || typeof code === 'number') && { code }),
    ...(typeof status === 'number' && { status }),
  };
}

export function unpackError({ name, message, stack, ...fields }: PackedError): Error {
  const error = Object.assign(new Error(message), fields);
  Object.defineProperty(error, 'name', { value: name, configurable: true, writable: true });
  error.stack = stack ?? `${name}: ${message}`;
  return error;
}
