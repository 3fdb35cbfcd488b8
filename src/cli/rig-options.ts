import { type Command, Option } from 'commander';
import { recognising } from '../app/recognising.ts';
import { DIALECT_NAMES } from '../dialects/index.ts';
import type { Profile } from '../profile/schema.ts';
import { type DeviceOptions, withConnectionOptions } from './device-options.ts';

/** What `test` and `replay` share. In both, `--broker` names the broker of another device. */
export interface RigOptions extends DeviceOptions {
  readonly agent?: string;
  readonly recognise?: boolean;
}

export function addRigOptions(command: Command): Command {
  const server = new Option('--server <url>', 'use your own server in place of the stand-in and its agent');
  return command
    .option('--agent <protocol=url>', 'use your own agent: ws, joyinside, bailian, dolphinx or openai')
    .option('--recognise', 'send a ws agent recognised text in place of audio')
    .addOption(new Option('--dialect <name>', "override the device's protocol").choices(DIALECT_NAMES))
    .addOption(server.conflicts(['broker', 'agent', 'recognise']))
    .option('--broker <url>', 'play the platform to a device on this broker: its real outputs move')
    .option('--client-id <id>', "override the device's clientId")
    .option('--agent-id <id>', "override the device's agentId");
}

export function withRigOptions(profile: Profile, options: RigOptions): Profile {
  return recognising(withConnectionOptions(profile, options), options.recognise);
}
