import type { ErrorCode } from './error-codes.ts';
import { shorten } from './shorten.ts';

/**
 * Every failure that a user can cause or cure. The message names the cause and, where there is one, the remedy.
 * `code` is snake_case and stable; `usage` and `bad_file` make the command line exit with 2.
 */
export class VoxpinError extends Error {
  override readonly name = 'VoxpinError';
  readonly code: ErrorCode;

  constructor(code: ErrorCode, message: string, options?: ErrorOptions) {
    super(message, options);
    this.code = code;
  }
}

export function messageOf(error: unknown): string {
  // A connection refused on each of a host's addresses has no message of its own.
  if (error instanceof AggregateError && !error.message) return messageOf(error.errors[0]);
  return error instanceof Error ? error.message : String(error);
}

/** Keeps a VoxpinError as it is and files anything else under `code`. */
export function asVoxpinError(error: unknown, code: ErrorCode = 'internal'): VoxpinError {
  return error instanceof VoxpinError ? error : new VoxpinError(code, messageOf(error), { cause: error });
}

/** A value from outside, as JSON and short enough for a one-line message. */
export function quote(value: unknown, maxLength = 60): string {
  return shorten(JSON.stringify(value) ?? 'nothing', maxLength);
}
