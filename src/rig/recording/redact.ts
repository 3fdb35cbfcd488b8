import { isTooLarge, parseJson } from '../../protocol/json-rpc.ts';

export type Hide = (json: string) => string;

const AUDIO_START = /"audioBase64"\s*:\s*"/;
const AUDIO = new RegExp(`(${AUDIO_START.source})([A-Za-z0-9+/=\\\\]*)(?<!\\\\)(?=")`);

export function withoutSecrets<T>(value: T, hide: Hide): T {
  return JSON.parse(hide(JSON.stringify(value)));
}

/** A message as it is kept. One that is too large for the device to read is kept empty. */
export function redactPayload(payload: string, hide: Hide): string {
  if (isTooLarge(payload)) return '';
  // Sound is set aside, since a short password would turn up in its base64 by chance.
  let audio = '';
  const rest = payload.replace(AUDIO, (_, start: string, base64: string) => {
    audio = base64;
    return start;
  });
  let hidden: string;
  try {
    // Written afresh, so that no way of escaping a secret gets it past.
    hidden = hide(JSON.stringify(parseJson(rest)));
  } catch {
    hidden = withoutSecrets(hide(rest), hide);
  }
  return hidden.replace(AUDIO_START, (start) => start + audio);
}
