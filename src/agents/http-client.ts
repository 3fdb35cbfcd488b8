import type * as z from 'zod';
import type { Clock } from '../core/clock.ts';
import { asVoxpinError } from '../core/errors.ts';
import { HttpClient, type HttpClientOptions } from '../core/http.ts';
import { DEFAULT_LIMITS, type HttpResponse } from '../core/http-response.ts';
import type { AgentSettings } from '../profile/agent-settings.ts';
import { parseJson, parseWith } from '../protocol/json-rpc.ts';

/** A client with an agent's settings applied. The protocol's own `headers` carry the token, and yield to the user's. */
export function httpClientFor(
  settings: Exclude<AgentSettings, { protocol: 'ws' }>,
  clock: Clock,
  { headers, secrets = [] }: Omit<HttpClientOptions, 'limits'> = {},
): HttpClient {
  const { timeoutMs = DEFAULT_LIMITS.silenceMs } = settings;
  return new HttpClient(clock, {
    headers: { ...headers, ...settings.headers },
    secrets: [settings.token, ...secrets],
    limits: { firstByteMs: timeoutMs, silenceMs: timeoutMs, totalMs: Math.max(timeoutMs, DEFAULT_LIMITS.totalMs) },
  });
}

/** Reads `text`, which is part of `response`, as JSON that fits `schema`. The error names `subject` and quotes the text. */
export function parseAnswer<T>(response: HttpResponse, text: string, schema: z.ZodType<T>, subject: string): T {
  try {
    return parseWith(schema, parseJson(text), 'bad_response', '');
  } catch (error) {
    const { code, message } = asVoxpinError(error);
    // The parser's own message quotes the text, secrets and all.
    if (code === 'bad_json') throw response.unexpected(text, subject);
    throw response.error(code, `sent ${subject} that cannot be used (${message})`, text);
  }
}
