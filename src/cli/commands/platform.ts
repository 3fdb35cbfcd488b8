import { type Command, Option } from 'commander';
import { systemClock } from '../../core/clock.ts';
import { VoxpinError } from '../../core/errors.ts';
import { Events } from '../../core/events.ts';
import { loadProfile } from '../../profile/profile.ts';
import { brokerSchema, type Profile } from '../../profile/schema.ts';
import type { LoopOptions } from '../../rig/loop.ts';
import { port } from '../arguments.ts';
import { printEvents } from '../event-lines.ts';
import { addLoopOptions, type LoopArguments, startLoopFrom } from '../loop.ts';
import { aborted, stopSignal } from '../signals.ts';

const MQTT_PORT = 1883;

interface Options extends LoopArguments {
  readonly port?: number;
  readonly host?: string;
  readonly broker?: string;
  readonly profile?: string;
  readonly json?: boolean;
}

export function define(command: Command): void {
  command
    .option('--port <n>', `the embedded broker's port; 0 picks a free one (default: ${MQTT_PORT})`, port)
    .option('--host <address>', 'the address it listens on; beyond loopback it needs platform.users')
    .addOption(new Option('--broker <url>', 'use this broker, not the embedded one').conflicts(['port', 'host']))
    .option('--profile <file>', 'a profile, for its agent, speech and platform sections and its MQTT login');
  addLoopOptions(command).option('--json', 'print events as JSON Lines').action(serve);
}

async function serve(options: Options): Promise<void> {
  const stop = stopSignal();
  const profile = await loadProfile(options.profile, process.env);
  const events = new Events(systemClock);
  printEvents(events, options.json);
  const loop = await startLoopFrom(options, profile, events, await placeFor(options, profile));
  await aborted(stop);
  await loop.stop();
}

/** The profile's own `broker` is where a device finds this platform, so only the option names an outside one. */
async function placeFor(options: Options, profile: Profile): Promise<Pick<LoopOptions, 'port' | 'host' | 'broker'>> {
  const { broker, port = MQTT_PORT, host } = options;
  if (broker === undefined) return { port, host };
  const [issue] = brokerSchema.safeParse(broker).error?.issues ?? [];
  if (issue) throw new VoxpinError('usage', `--broker ${issue.message}`);
  const { username, password, mqttVersion, keepAliveS } = profile;
  return { broker: { broker, username, password, mqttVersion, keepAliveS } };
}
