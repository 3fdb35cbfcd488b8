import { MIN_SECRET_LENGTH, secretsOf } from '../core/redact.ts';
import type { Profile } from './schema.ts';

export const HIDDEN = '[hidden]';

const SECRET_KEY = /pass(word|phrase|wd)|secret|token|api[-_]?key|authorization|cookie|credential/i;
/** A text member of a JSON object. */
const MEMBER = /"([\w-]{1,64})"(\s*:\s*)"(?:[^"\\]|\\.)+"/g;
/** A string in JSON, with what shows it to be structure: it is a key, or the value of a key that holds no prose. */
const STRING = /("(?:method|type|audioBase64)"\s*:\s*)?"(?:[^"\\]|\\.)*"?(\s*:)?/g;
/** A short, plain secret, such as "text" or "1234", turns up in structure by chance, and hiding it there would wreck the data. */
const PLAIN = /^[\w+/]{0,11}$/;

function* secretsIn(value: unknown, secret: boolean): Generator<string> {
  if (typeof value === 'object' && value !== null) {
    for (const [key, item] of Object.entries(value))
      yield* secretsIn(item, secret || key === 'headers' || SECRET_KEY.test(key));
  } else if (typeof value === 'string' && secret) {
    yield value.replace(/^(Bearer|Basic) /i, '');
  } else if (typeof value === 'string' && URL.canParse(value)) {
    yield* secretsOf(new URL(value));
  }
}

function hiderOf(secrets: readonly string[]): (text: string) => string {
  // Escapes are stepped over whole, so that a secret that starts with "n" is not cut out of a "\n".
  const literals = secrets.map((secret) => secret.replace(/[\\^$.*+?()[\]{}|]/g, '\\$&'));
  const pattern = new RegExp(`(${literals.join('|')})|\\\\(?:u\\w{4}|.)`, 'g');
  return (text) => (secrets.length === 0 ? text : text.replace(pattern, (match, secret) => (secret ? HIDDEN : match)));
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
    .filter((secret): secret is string => secret !== undefined && secret.length >= MIN_SECRET_LENGTH)
    .map((secret) => JSON.stringify(secret).slice(1, -1))
    .sort((a, b) => b.length - a.length);
  const [hideAll, hideDistinct] = [hiderOf(secrets), hiderOf(secrets.filter((secret) => !PLAIN.test(secret)))];
  return (json) => {
    const keyed = json.replace(MEMBER, (member, key: string, colon: string) =>
      SECRET_KEY.test(key) ? `"${key}"${colon}"${HIDDEN}"` : member,
    );
    // Only within strings, so that a password such as 1234 does not break a number.
    if (!secrets.some((secret) => keyed.includes(secret))) return keyed;
    return keyed.replace(STRING, (text, owner, colon) => (owner || colon ? hideDistinct(text) : hideAll(text)));
  };
}
