import { isIPv4, isIPv6 } from 'node:net';
import { urlToHttpOptions } from 'node:url';
import { publicPath } from './secrets.ts';

export const LOOPBACK = '127.0.0.1';
const BROKER_PORTS: Readonly<Record<string, number>> = { 'mqtt:': 1883, 'tcp:': 1883, 'ws:': 80, 'wss:': 443 };
const MQTT_TLS_PORT = 8883;

export interface Endpoint {
  readonly host: string;
  readonly port: number;
}

/** Takes a host as a listener, a URL or a socket gives it. */
export function isLoopback(host: string): boolean {
  const address = host.replace(/^::ffff:/, '');
  return ['localhost', '::1', '[::1]'].includes(address) || (isIPv4(address) && address.startsWith('127.'));
}

/** Without the brackets of an IPv6 address. */
export function hostOf({ hostname }: URL): string {
  return hostname.replace(/^\[|\]$/g, '');
}

/** Where a broker's URL leads. Without a port in it, that is the usual one of its scheme. */
export function endpointOf(address: string | URL): Endpoint {
  const url = new URL(address);
  const { hostname, port = BROKER_PORTS[url.protocol] ?? MQTT_TLS_PORT } = urlToHttpOptions(url);
  return { host: decodeURIComponent(String(hostname)), port: Number(port) };
}

/** A host and a port as a URL takes them. */
export function authorityOf(host: string, port: number): string {
  return `${isIPv6(host) ? `[${host}]` : host}:${port}`;
}

/** A URL that is safe to print: without its login, its query or any uncommon part of its path, which may hold a token. */
export function publicUrl(address: string | URL): string {
  const url = new URL(address);
  return `${url.protocol}//${url.host}${url.pathname === '/' ? '' : publicPath(url, '***')}`;
}
