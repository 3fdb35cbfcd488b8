import { isUtf8 } from 'node:buffer';
import type { Clock } from '../../core/clock.ts';
import { quote, VoxpinError } from '../../core/errors.ts';
import { HttpClient } from '../../core/http.ts';
import type { FetchRequest } from './assumed.ts';
import type { NetworkFetchResponse } from './structures.ts';

const MAX_TIMEOUT_MS = 30_000;
const MAX_BODY_BYTES = 2 * 1024 * 1024;
/** These would send the request elsewhere, change its framing or carry credentials. */
const FORBIDDEN_HEADER =
  /^(host|content-length|transfer-encoding|connection|keep-alive|te|trailer|upgrade|expect|accept-encoding|authorization|cookie|proxy-.*)$/i;
const TEXT_TYPE = /^(text\/|application\/([\w.-]+\+)?(json|xml|javascript|yaml)\b)/i;

/** The URL, if its host is on the list. An entry without a port allows only the scheme's own. */
export function allowedUrl(address: string, allowed: readonly string[]): URL {
  const url = new URL(address);
  url.hash = '';
  if (url.username || url.password) throw new VoxpinError('bad_params', 'the URL may not hold credentials');
  const withPort = `${url.hostname}:${url.port || (url.protocol === 'https:' ? 443 : 80)}`;
  if (allowed.some((entry) => [url.host, withPort].includes(entry.toLowerCase()))) return url;
  throw new VoxpinError('forbidden', `${url.host} is not allowed: start the agent with --allow-fetch ${url.host}`);
}

/** One request to an allowed host. A redirect is reported and not followed. */
export async function networkFetch(
  request: FetchRequest,
  allowed: readonly string[],
  clock: Clock,
  signal: AbortSignal,
): Promise<NetworkFetchResponse> {
  const url = allowedUrl(request.url, allowed);
  const { method, body } = request;
  const forbidden = Object.keys(request.headers).find((name) => FORBIDDEN_HEADER.test(name));
  if (forbidden) throw new VoxpinError('bad_params', `the header ${quote(forbidden)} may not be set`);
  if (method === 'GET' && body) throw new VoxpinError('bad_params', 'a GET request has no body');

  const limitMs = Math.min(request.timeoutMs, MAX_TIMEOUT_MS);
  const limits = { firstByteMs: limitMs, silenceMs: limitMs, totalMs: limitMs };
  const http = new HttpClient(clock, { headers: { ...request.headers, 'accept-encoding': 'identity' }, limits });
  const startedAt = clock.now();
  try {
    const response = await http.exchange(url, { method, body, signal });
    const { 'content-type': contentType = '', 'content-encoding': contentEncoding = '' } = response.headers;
    const bodyOmitted = !TEXT_TYPE.test(contentType) || !/^(identity)?$/i.test(contentEncoding);
    const maxBytes = Math.min(request.maxBodyBytes, MAX_BODY_BYTES);
    const chunks: Buffer[] = [];
    let length = 0;
    for await (const chunk of bodyOmitted ? [] : response.chunks()) {
      chunks.push(chunk);
      length += chunk.length;
      if (length > maxBytes) break;
    }
    const bytes = Buffer.concat(chunks, Math.min(length, maxBytes));
    return {
      url: url.href,
      method,
      statusCode: response.status,
      statusText: response.statusText,
      headers: Object.fromEntries(Object.entries(response.headers).map(([name, value]) => [name, String(value)])),
      contentType,
      contentEncoding,
      body: bytes.toString(),
      truncated: length > maxBytes,
      bodyOmitted,
      bodyUtf8Sanitized: !isUtf8(bytes),
      latencyMs: Math.round(clock.now() - startedAt),
    };
  } finally {
    http.close();
  }
}
