import { isIPv4 } from 'node:net';

export const LOOPBACK = '127.0.0.1';

/** Takes a host as a listener, a URL or a socket gives it. */
export function isLoopback(host: string): boolean {
  const address = host.replace(/^::ffff:/, '');
  return ['localhost', '::1', '[::1]'].includes(address) || (isIPv4(address) && address.startsWith('127.'));
}

/** A URL that is safe to print: credentials and the query, which may hold a token, are left out. */
export function publicUrl(url: string | URL): string {
  const { protocol, host, pathname } = new URL(url);
  return `${protocol}//${host}${pathname === '/' ? '' : pathname}`;
}
