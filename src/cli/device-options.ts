import type { Command } from 'commander';
import { idSchema } from '../conversation/manifest.ts';
import { frameMsSchema } from '../profile/audio-settings.ts';
import { loadProfile } from '../profile/profile.ts';
import type { Profile } from '../profile/schema.ts';
import { checkOption, integer } from './arguments.ts';
import { addDialectOptions, type DialectOptions, withDialect } from './dialect-options.ts';

export interface DeviceOptions extends DialectOptions {
  readonly profile?: string;
  readonly clientId?: string;
  readonly agentId?: string;
  readonly frameMs?: string;
  readonly mic?: string;
  readonly speaker?: string;
  readonly listen?: Profile['audio']['listen'];
  readonly json?: boolean;
}

export function addDeviceOptions(command: Command): Command {
  command.option('--profile <file>', 'the device profile (default: a mock light, fan and dimmer)');
  return addDialectOptions(command)
    .option('--client-id <id>', "override the profile's clientId")
    .option('--agent-id <id>', "override the profile's agentId")
    .option('--frame-ms <ms>', 'audio in each frame of speech (default: 200)')
    .option('--json', 'print events as JSON Lines');
}

export interface RecordOptions {
  readonly record?: string;
  readonly recordLimit?: number;
}

export function addRecordOptions(command: Command): Command {
  return command
    .option('--record <folder>', 'keep the events, messages and sound as a new recording in this folder')
    .option(
      '--record-limit <mb>',
      "the most that the folder's recordings may hold (default: 1024)",
      integer(1, 2 ** 20),
    );
}

export function frameMsFrom({ frameMs }: DeviceOptions): number | undefined {
  return checkOption('--frame-ms', frameMsSchema, frameMs && Number(frameMs));
}

/** The profile with the dialect, the address and the ids that the options give. */
export function withConnectionOptions(profile: Profile, options: DeviceOptions): Profile {
  return {
    ...withDialect(profile, options),
    clientId: checkOption('--client-id', idSchema, options.clientId) ?? profile.clientId,
    agentId: checkOption('--agent-id', idSchema, options.agentId) ?? profile.agentId,
  };
}

/** The profile that the options name, with their overrides. */
export async function profileFrom(options: DeviceOptions): Promise<Profile> {
  const profile = await loadProfile(options.profile, process.env, [], options.dialect);
  const { audio } = profile;
  return {
    ...withConnectionOptions(profile, options),
    audio: {
      ...audio,
      frameMs: frameMsFrom(options) ?? audio.frameMs,
      mic: options.mic ?? audio.mic,
      speaker: options.speaker ?? audio.speaker,
      listen: options.listen ?? audio.listen,
    },
  };
}
