import { messageOf, VoxpinError } from '../core/errors.ts';

/** CONNACK codes, in 3.1.1 and then in 5. */
const BAD_VERSION: readonly unknown[] = [1, 132];
const BAD_LOGIN: readonly unknown[] = [4, 5, 134, 135];

function codeOf(cause: unknown): unknown {
  return cause instanceof Error ? Reflect.get(cause, 'code') : undefined;
}

export function refusesVersion(cause: Error): boolean {
  return BAD_VERSION.includes(codeOf(cause));
}

/** Why an attempt failed. Without a `cause`, the other end hung up. */
export function connectError(url: string, cause: unknown): VoxpinError {
  const code = codeOf(cause);
  const reason = cause ? messageOf(cause).replace('Connection refused: ', '').trim() : 'it closed the connection';
  if (typeof code === 'number') {
    const remedy = BAD_LOGIN.includes(code) ? ' Check the username and password.' : '';
    return new VoxpinError('broker_refused', `the broker at ${url} refused the connection: ${reason}.${remedy}`, {
      cause,
    });
  }
  if (/CERT|SSL|TLS|SIGNATURE/.test(String(code))) {
    const remedy = "Check the port, this machine's date, and the profile's tls.ca, tls.cert and tls.key.";
    return new VoxpinError('tls_failed', `TLS with the broker at ${url} failed: ${reason}. ${remedy}`, { cause });
  }
  const remedy = 'Check the address and that the broker is running.';
  return new VoxpinError('broker_unreachable', `cannot reach the broker at ${url}: ${reason}. ${remedy}`, { cause });
}

/** Why a connection that was up has ended. */
export function dropError(url: string, clientId: string, duelling: boolean, cause?: Error): VoxpinError {
  if (duelling || /taken over/i.test(cause?.message ?? '')) {
    const message = `${url} drops this connection: another client probably uses the id "${clientId}". Give each device its own clientId.`;
    return new VoxpinError('client_id_taken', message, { cause });
  }
  return new VoxpinError('link_lost', `lost the connection to ${url}: ${cause?.message ?? 'it was closed'}`, { cause });
}
