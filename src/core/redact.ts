import { unescape as percentDecode } from 'node:querystring';

const HARMLESS_HEADER = /^(accept|content-|user-agent|x-request-id)/i;
/** Blanking anything shorter would garble the message and hide little. */
export const MIN_SECRET_LENGTH = 4;

/** What a request may carry that is secret: its login, its query, and all headers but the standard, harmless ones. */
export function secretsOf(url: URL, headers: Readonly<Record<string, string>> = {}): string[] {
  const password = percentDecode(url.password);
  return [
    ...Object.entries(headers)
      .filter(([name]) => !HARMLESS_HEADER.test(name))
      .map(([, value]) => value.replace(/^(Bearer|Basic) /i, '')),
    url.search,
    ...url.searchParams.values(),
    url.password,
    password,
    // Node turns a URL's login into this Basic header.
    url.username || password ? Buffer.from(`${percentDecode(url.username)}:${password}`).toString('base64') : '',
  ];
}

/** Blanks each secret in what a server said, also where it is escaped for JSON or for a URL. */
export function redact(text: string, secrets: readonly (string | undefined)[]): string {
  return secrets
    .filter((secret): secret is string => secret !== undefined && secret.length >= MIN_SECRET_LENGTH)
    .flatMap((secret) => [
      secret,
      JSON.stringify(secret).slice(1, -1),
      String(new URLSearchParams({ '': secret })).slice(1),
    ])
    .sort((a, b) => b.length - a.length)
    .reduce((rest, secret) => rest.replaceAll(secret, '***'), text);
}
