/** What a deploy hands to the installer beside the archive. */
export interface Secrets {
  readonly variables: Readonly<Record<string, string>>;
  readonly tlsKey?: string;
}

const HEADING = '# The variables of the profile, one on each line: NAME="value", with \\ before any of " \\ $ `\n';
const ASSIGNMENT = /^(\w+)=(?:"((?:[^"\\]|\\.)*)"|'([^']*)'|(.*))/gm;

/** Quoted so that systemd's `EnvironmentFile` and a shell both read each value as it is. */
export function formatVariables(variables: Secrets['variables']): string {
  const lines = Object.entries(variables).map(([name, value]) => `${name}="${value.replace(/["\\$`]/g, '\\$&')}"\n`);
  return HEADING + lines.sort().join('');
}

export function parseVariables(text: string): Secrets['variables'] {
  return Object.fromEntries(
    [...text.matchAll(ASSIGNMENT)].map(([, name, double, single, bare = '']) => [
      name,
      double?.replace(/\\(["\\$`])/g, '$1') ?? single ?? bare.trim(),
    ]),
  );
}
