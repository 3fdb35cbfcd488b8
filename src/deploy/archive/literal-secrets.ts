import type { Path, Problem } from '../../profile/problems.ts';

const SECRET_KEY = /^(password|passphrase|token)$/;
const SECRET_NAME = /auth|token|key|secret|cookie|passw|sig/i;
const SCHEME = /^\s*(bearer|basic|token)\b/i;
const URL_PASSWORD = /:\/\/[^\s/:@]*:\S+@/;
const QUERY_PARAMETER = /[?&]([^\s=&?]+)=[^\s&]/g;
const COMMENTED_SECRET = /#\s*(password|passphrase|token):\s*["']?[^\s"']/;
/** Their keys are the user's own names, so a `token` there is no credential. */
const FREE_SECTIONS: readonly unknown[] = ['actuators', 'inputs', 'commands', 'instructions'];

const REMEDY = `A secret must not go in an archive: write \${NAME} in its place, and set NAME when you deploy`;

/** The secrets left in a profile's data once every variable is empty: literal ones, and those given as fallbacks. */
export function literalSecrets(data: unknown): Problem[] {
  const tokenName: unknown = Object(Object(data).agent).tokenName;
  const visit = (value: unknown, path: Path): Problem[] => {
    if (typeof value === 'object' && value !== null) {
      return Object.entries(value).flatMap(([key, item]) => visit(item, [...path, key]));
    }
    const text = String(value ?? '');
    if (isSecretKey(path) && text.replace(SCHEME, '').trim() !== '')
      return [{ path, message: `is written out. ${REMEDY}` }];
    return holdsSecretUrl(text, tokenName) ? [{ path, message: `has a password or token in its URL. ${REMEDY}` }] : [];
  };
  return visit(data, []);
}

/** A setting that was commented out travels with the file too. Gives a message for each such line. */
export function commentedSecrets(text: string, file: string): string[] {
  return text.split('\n').flatMap((line, index) => {
    const comment = /(^|\s)#.*/.exec(line.replace(/\$\{\w+\}/g, ''))?.[0] ?? '';
    const found = COMMENTED_SECRET.test(comment.replace(/(?<=:)\s+#.*/, '')) || URL_PASSWORD.test(comment);
    return found ? [`${file}:${index + 1}: a comment holds a secret, and would go in the archive. Delete it`] : [];
  });
}

function isSecretKey(path: Path): boolean {
  if (FREE_SECTIONS.includes(path[0])) return false;
  return (path.at(-2) === 'headers' ? SECRET_NAME : SECRET_KEY).test(String(path.at(-1)));
}

function holdsSecretUrl(text: string, tokenName: unknown): boolean {
  if (!text.includes('://')) return false;
  const names = [...text.matchAll(QUERY_PARAMETER)].map(([, name]) => name as string);
  return URL_PASSWORD.test(text) || names.some((name) => name === tokenName || SECRET_NAME.test(name));
}
