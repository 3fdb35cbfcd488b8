import { basename } from 'node:path';
import type { Command } from 'commander';
import { VoxpinError } from '../../core/errors.ts';
import { writeOutput } from '../../core/output-file.ts';
import { guardOutputs } from '../../core/output-guard.ts';
import { readBoardProfile } from '../../deploy/archive/board-profile.ts';
import { packArchive, packDeb } from '../../deploy/archive/pack.ts';
import { buildRelease, type ReleaseOptions } from '../../deploy/archive/release.ts';
import { describeManifest } from '../../deploy/manifest.ts';
import type { Target } from '../../deploy/targets.ts';
import { say } from '../install-options.ts';
import { addReleaseOptions, megabytes, targetOption } from '../release-options.ts';

interface Options extends ReleaseOptions {
  readonly target: Target;
  readonly profile: string;
  readonly out: string;
}

export function define(command: Command): void {
  command
    .addOption(targetOption("the board's system").makeOptionMandatory())
    .requiredOption('--profile <file>', 'the device profile')
    .requiredOption('--out <file>', 'the .tar.gz or .deb to write');
  addReleaseOptions(command).action(bundle);
}

async function bundle(options: Options): Promise<void> {
  const { target, out } = options;
  if (!/\.(tar\.gz|tgz|deb)$/.test(out)) throw new VoxpinError('usage', '--out must end in .tar.gz or .deb');
  const profile = await readBoardProfile(options.profile);
  await guardOutputs([{ label: '--out', path: out }], [...profile.sources, options.node, options.koffi]);
  const release = await buildRelease(target, profile, options);
  const isDeb = out.endsWith('.deb');
  const packed = await (isDeb ? packDeb : packArchive)(release);
  await writeOutput(out, packed);
  say(`Wrote ${out}, ${megabytes(packed.length)}: ${describeManifest(release.manifest)}`);
  say(
    `On the board, ${isDeb ? `install it with: sudo dpkg -i ${basename(out)}` : 'unpack it and run: sudo voxpin/install.sh'}`,
  );
}
