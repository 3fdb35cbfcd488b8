import * as z from 'zod';

/** Ids become topic levels, file names and header values, so they hold nothing that is syntax in any of those. */
export const idSchema = z
  .string()
  .regex(
    /^[\p{L}\p{N}_][\p{L}\p{N}_.:@=|,-]{0,127}$/u,
    'must be 1 to 128 letters, digits or _ . : @ = | , - and start with a letter, a digit or _',
  );

export interface Address {
  readonly clientId: string;
  readonly agentId: string;
}

export const UPLINK = '$agent/{agentId}/{clientId}';
export const DOWNLINK = '$agent-client/{clientId}/{agentId}';
/** What a device subscribes to. */
export const DOWNLINK_FILTER = '$agent-client/{clientId}/#';

export function topicFor(template: string, { clientId, agentId }: Address): string {
  return template.replaceAll('{clientId}', clientId).replaceAll('{agentId}', agentId);
}
