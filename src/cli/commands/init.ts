import { readdirSync } from 'node:fs';
import { readFile, writeFile } from 'node:fs/promises';
import { basename, dirname, join } from 'node:path';
import { type Command, Option } from 'commander';
import { parse } from 'yaml';
import { messageOf, VoxpinError } from '../../core/errors.ts';
import { packageFile } from '../../core/package-file.ts';
import { profileJsonSchema } from '../../profile/json-schema.ts';

const TEMPLATES = packageFile('device/profiles');
const SCHEMA_FILE = 'voxpin.schema.json';
const MODELINE = '# yaml-language-server: $schema=';

export function define(command: Command): void {
  const boards = readdirSync(TEMPLATES).map((file) => basename(file, '.yaml'));
  command
    .argument('[file]', 'the profile to write, .yaml or .json (default: voxpin.yaml)')
    .option('--profile <file>', 'the same, as an option')
    .addOption(new Option('--board <name>', 'what to start from').choices(boards).default('desktop'))
    .option('--force', 'overwrite a profile that exists')
    .action(init);
}

async function init(
  argument: string | undefined,
  options: { profile?: string; board: string; force?: boolean },
): Promise<void> {
  const file = argument ?? options.profile ?? 'voxpin.yaml';
  const lines = (await readFile(join(TEMPLATES, `${options.board}.yaml`), 'utf8')).split('\n');
  const template = lines.filter((line) => !line.startsWith(MODELINE)).join('\n');
  const text = /\.json$/i.test(file)
    ? `${JSON.stringify({ $schema: `./${SCHEMA_FILE}`, ...parse(template) }, null, 2)}\n`
    : `${MODELINE}./${SCHEMA_FILE}\n${template}`;
  try {
    await writeFile(file, text, { flag: options.force ? 'w' : 'wx' });
    await writeFile(join(dirname(file), SCHEMA_FILE), profileJsonSchema());
  } catch (cause) {
    const exists = (cause as NodeJS.ErrnoException).code === 'EEXIST';
    throw new VoxpinError(
      'bad_file',
      exists ? `${file} exists; name another file, or add --force` : `cannot write ${file}: ${messageOf(cause)}`,
      { cause },
    );
  }
  const next =
    options.board === 'desktop'
      ? 'Try it with `voxpin run`'
      : 'Remove what you have not wired, and install it with `voxpin deploy USER@HOST`';
  process.stdout.write(
    `Wrote ${file}, and ${SCHEMA_FILE} beside it for your editor.\n${next}, naming it with --profile.\n`,
  );
}
