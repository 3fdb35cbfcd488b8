import type * as z from 'zod';
import type { HttpResponse } from './http-response.ts';

/** `path`, which may have a query, below an API's base URL. The base keeps its own query. */
export function urlUnder(base: string | URL, path: string): URL {
  const url = new URL(base);
  const [pathname = '', query] = path.split('?');
  url.pathname = url.pathname.replace(/\/$/, '') + pathname;
  for (const [name, value] of new URLSearchParams(query)) url.searchParams.set(name, value);
  return url;
}

/** Checks a value that came in `response`. The error says what was `wanted`, and quotes what came. */
export function expectShape<T>(response: HttpResponse, schema: z.ZodType<T>, value: unknown, wanted: string): T {
  const parsed = schema.safeParse(value);
  if (parsed.success) return parsed.data;
  const field = parsed.error.issues[0]?.path.join('.');
  const problem = `sent something that is not ${wanted}${field ? ` (see ${field})` : ''}`;
  throw response.error('bad_response', problem, JSON.stringify(value));
}
