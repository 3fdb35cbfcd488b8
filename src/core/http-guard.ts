import { createHash, timingSafeEqual } from 'node:crypto';
import type { IncomingMessage } from 'node:http';
import { isLoopback } from './addresses.ts';
import { VoxpinError } from './errors.ts';

/** Refuses to serve beyond this machine with no token. `remedy` says how to set one. */
export function checkBinding(host: string, token: string | undefined, remedy: string): void {
  if (!token && !isLoopback(host)) {
    throw new VoxpinError('usage', `will not listen on ${host} without a token: ${remedy}`);
  }
}

/** Whether any of `offered` is `token`, in constant time. With no token set, everyone passes. */
export function tokenMatches(token: string | undefined, ...offered: (string | null | undefined)[]): boolean {
  const digest = (text: string): Buffer => createHash('sha256').update(text).digest();
  return !token || offered.some((text) => timingSafeEqual(digest(text ?? ''), digest(token)));
}

/** The Authorization header's value, less the word Bearer. */
export function bearerOf(request: IncomingMessage): string | undefined {
  return request.headers.authorization?.replace(/^Bearer +/i, '');
}

interface PagePolicy {
  /** A server with a token may be reached by any name, as through a tunnel. One without must be called by a loopback name. */
  readonly hasToken: boolean;
  /** Lets in the pages that this server itself gave out. */
  readonly ownPages?: boolean;
}

/**
 * Why a request must be refused as the work of a web page, or undefined if it may pass. A page gives itself away by its
 * Origin, or, if it has pointed its own DNS name at this machine, by its Host.
 */
export function webPageRefusal({ headers }: IncomingMessage, { hasToken, ownPages }: PagePolicy): string | undefined {
  const { host = '', origin } = headers;
  if (!hasToken && !isLoopback(host.replace(/:\d+$/, '').toLowerCase())) {
    return 'the Host header must name this machine by a loopback address, unless the server has a token';
  }
  const foreign = origin !== undefined && !(ownPages && origin.replace(/^https?:\/\//, '') === host);
  return foreign ? 'requests from web pages are refused' : undefined;
}
