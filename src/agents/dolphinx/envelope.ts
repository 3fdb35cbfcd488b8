import * as z from 'zod';

/* What DolphinDB's released manual confirms about every call. */

export const LOGIN_PATH = '/api/login';
export const BASE_PATH = '/agent-bus/v1';
export const PAGE_SIZE = 100;

/** Each error code, less its `BUS_`, with its HTTP status. */
export const ERROR_STATUS = {
  UNAUTHENTICATED: 401,
  PERMISSION_DENIED: 403,
  NOT_FOUND: 404,
  AGENT_NOT_FOUND: 404,
  SESSION_NOT_FOUND: 404,
  CONFLICT: 409,
  QUEUE_FULL: 429,
  RATE_LIMITED: 429,
  HANDLER_ERROR: 500,
  LLM_PROVIDER_ERROR: 502,
  LLM_CONFIG_ERROR: 502,
  NODE_UNREACHABLE: 503,
  TIMEOUT: 504,
} as const;

/** The service writes some booleans as strings. */
export const flag = z.union([z.boolean(), z.stringbool()]).optional().catch(undefined);

export const busError = z.object({ code: z.string(), message: z.string().catch(''), retryable: flag });

export const envelopeSchema = z.object({ type: z.string(), data: z.unknown().optional(), error: busError.nullish() });

export const loginRequest = z.object({ username: z.string(), password: z.string() });
export const loginReply = z.object({ result: z.tuple([z.string().regex(/^[!-~]+$/)], z.unknown()) });

/** The server's URL, from one that may go on to the base path. */
export function serverUrl(url: string): URL {
  const server = new URL(url);
  server.pathname = server.pathname.replace(new RegExp(`${BASE_PATH}/?$`), '');
  return server;
}
