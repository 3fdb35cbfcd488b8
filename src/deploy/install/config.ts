import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { asVoxpinError, VoxpinError } from '../../core/errors.ts';
import { loadProfile } from '../../profile/profile.ts';
import { DEFAULTS_FOLDER, type Files, PROFILE_FILE, readFiles, SECRETS_FILE, TLS_KEY_FILE } from '../files.ts';
import { formatVariables, parseVariables, type Secrets } from '../secrets.ts';
import { alteredFiles, CONFIG, differences, SHIPPED, sameFile } from './installed.ts';

export interface ConfigPlan {
  /** The archive's defaults and the secrets. */
  readonly shipped: Files;
  /** The same, with the board's edits to files that this release does not change. */
  readonly config: Files;
  /** Paths in the current release: edits that carry over, and edits that the new release would undo. */
  readonly kept: readonly string[];
  readonly conflicts: readonly string[];
  /** Whether the current release has just this already. */
  readonly unchanged: boolean;
}

/** A three-way merge, file by file, as dpkg does. A secret that is not sent again stays as it was. */
export function planConfig(source: string, current: string | undefined, secrets: Secrets | undefined): ConfigPlan {
  const before: Files = current ? readFiles(join(current, SHIPPED)) : new Map();
  const onBoard: Files = current ? readFiles(join(current, CONFIG)) : new Map();

  const shipped = readFiles(join(source, DEFAULTS_FOLDER));
  const variables = { ...parseVariables(String(before.get(SECRETS_FILE) ?? '')), ...secrets?.variables };
  shipped.set(SECRETS_FILE, Buffer.from(formatVariables(variables)));
  const key = secrets?.tlsKey === undefined ? before.get(TLS_KEY_FILE) : Buffer.from(secrets.tlsKey);
  if (key) shipped.set(TLS_KEY_FILE, key);

  const config = new Map(shipped);
  const kept: string[] = [];
  const conflicts = current ? alteredFiles(current) : [];
  for (const path of differences(before, onBoard)) {
    const edited = onBoard.get(path);
    if (sameFile(edited, shipped.get(path))) continue;
    const untouched = sameFile(before.get(path), shipped.get(path));
    (untouched ? kept : conflicts).push(`${CONFIG}/${path}`);
    if (untouched && edited) config.set(path, edited);
    else if (untouched) config.delete(path);
  }
  return { shipped, config, kept, conflicts, unchanged: differences(before, shipped).length === 0 };
}

/** Why the service could not start from the release's configuration, if it could not. */
export async function configFault(release: string, config: Files): Promise<VoxpinError | undefined> {
  const folder = join(release, CONFIG);
  try {
    const variables = parseVariables(String(config.get(SECRETS_FILE) ?? ''));
    const { tls } = await loadProfile(join(folder, PROFILE_FILE), variables);
    if (tls.key !== join(folder, TLS_KEY_FILE) || existsSync(tls.key)) return undefined;
    return new VoxpinError('bad_file', `/etc/voxpin/${TLS_KEY_FILE}: the profile's private key is not there`);
  } catch (error) {
    return new VoxpinError('bad_file', asVoxpinError(error).message.replaceAll(folder, '/etc/voxpin'));
  }
}
