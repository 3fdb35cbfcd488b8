import { unescape as percentDecode } from 'node:querystring';
import type { Profile } from './schema.ts';

export const HIDDEN = '[hidden]';

const SECRET_KEY = /pass(word|phrase|wd)|secret|token|api[-_]?key|authorization|cookie|credential/i;
/** A text member of a JSON object. */
const MEMBER = /"([\w-]{1,64})"(\s*:\s*)"(?:[^"\\]|\\.)+"/g;
/** Hiding every "1" or "on" would make the text useless and give the secret away. */
const MIN_LENGTH = 4;

function* secretsIn(value: unknown, secret: boolean): Generator<string> {
  if (typeof value === 'object' && value !== null) {
    for (const [key, item] of Object.entries(value))
      yield* secretsIn(item, secret || key === 'headers' || SECRET_KEY.test(key));
  } else if (typeof value === 'string' && secret) {
    yield value.replace(/^(Bearer|Basic) /i, '');
  } else if (typeof value === 'string' && URL.canParse(value)) {
    const { password, searchParams } = new URL(value);
    yield* [password, percentDecode(password), ...searchParams.values()];
  }
}

/**
 * Gives a function that takes secrets out of JSON text: the profile's own and `more`, wherever they stand, and any text
 * under a key such as `token` or `password`. Valid JSON stays valid.
 */
export function secretHider(profile: Profile, more: readonly (string | undefined)[] = []): (json: string) => string {
  const { password, broker, tls, agent, speech, platform, context } = profile;
  const settings = {
    password,
    broker,
    passphrase: tls.passphrase,
    agent: { ...agent, tokenIn: '', tokenName: '' },
    speech,
    platform,
    context,
  };
  const secrets = [...secretsIn(settings, false), ...more]
    .filter((secret): secret is string => secret !== undefined && secret.length >= MIN_LENGTH)
    .map((secret) => JSON.stringify(secret).slice(1, -1))
    .sort((a, b) => b.length - a.length);
  // Escapes are stepped over whole, so that a secret that starts with "n" is not cut out of a "\n".
  const literals = secrets.map((secret) => secret.replace(/[\\^$.*+?()[\]{}|]/g, '\\$&'));
  const pattern = new RegExp(`(${literals.join('|')})|\\\\(?:u\\w{4}|.)`, 'g');
  const hideIn = (text: string): string => text.replace(pattern, (match, secret) => (secret ? HIDDEN : match));
  return (json) => {
    const keyed = json.replace(MEMBER, (member, key: string, colon: string) =>
      SECRET_KEY.test(key) ? `"${key}"${colon}"${HIDDEN}"` : member,
    );
    // Only within strings, so that a password such as 1234 does not break a number.
    return secrets.some((secret) => keyed.includes(secret)) ? keyed.replace(/"(?:[^"\\]|\\.)*"?/g, hideIn) : keyed;
  };
}
