import type * as z from 'zod';
import type { Clock } from '../core/clock.ts';
import { asVoxpinError } from '../core/errors.ts';
import { HttpClient, type HttpClientOptions } from '../core/http.ts';
import { expectShape } from '../core/http-api.ts';
import { DEFAULT_LIMITS, type HttpLimits, type HttpResponse } from '../core/http-response.ts';
import type { AgentSettings } from '../profile/agent-settings.ts';
import { parseJson } from '../transport/json-rpc.ts';

/** `timeoutMs` is the longest silence, as while a model loads. It is added to the time allowed for the whole answer. */
export function timeLimitsOf({ timeoutMs }: { timeoutMs?: number | undefined }): Omit<HttpLimits, 'maxBytes'> {
  if (timeoutMs === undefined) return DEFAULT_LIMITS;
  return { firstByteMs: timeoutMs, silenceMs: timeoutMs, totalMs: timeoutMs + DEFAULT_LIMITS.totalMs };
}

/** A client with an agent's settings applied. The protocol's own `headers` carry the token, and the user's override them. */
export function httpClientFor(
  settings: Exclude<AgentSettings, { protocol: 'ws' }>,
  clock: Clock,
  { headers, secrets = [] }: Omit<HttpClientOptions, 'limits'> = {},
): HttpClient {
  return new HttpClient(clock, {
    headers: { ...headers, ...settings.headers },
    secrets: [settings.token, ...secrets],
    limits: timeLimitsOf(settings),
  });
}

/** Reads `text`, a part of `response`, as the JSON that is `wanted`. It keeps to the limits of what a device may be sent. */
export function parseAnswer<T>(response: HttpResponse, text: string, schema: z.ZodType<T>, wanted: string): T {
  let value: unknown;
  try {
    value = parseJson(text);
  } catch (error) {
    const { code, message } = asVoxpinError(error);
    // The parser's own message quotes the text, secrets and all.
    throw code === 'bad_json' ? response.unexpected(text, wanted) : response.error(code, `sent too much: ${message}`);
  }
  return expectShape(response, schema, value, wanted);
}
