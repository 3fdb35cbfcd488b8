import { Device } from '../bridge/device.ts';
import type { DeviceParts } from '../bridge/device-parts.ts';
import type { DeviceChannel } from '../conversation/channel.ts';
import type { Hub } from '../conversation/entities.ts';
import type { Server } from '../conversation/server.ts';
import { Events } from '../core/events.ts';
import type { Teardown } from '../core/teardown.ts';
import { addressOf, dialectOf, openChannel } from '../dialects/index.ts';
import { openPins } from '../hardware/open-pins.ts';
import { openMicrophone, openSpeaker } from '../hardware/open-sound.ts';
import type { Pins } from '../hardware/pins.ts';
import type { AgentSettings } from '../profile/agent-settings.ts';
import { openSensors } from './open-sensors.ts';
import { openSpotter } from './open-spotter.ts';
import { openStateFile, type StateSetup } from './open-state-file.ts';
import { isOwnPlatform } from './own-platform.ts';

export interface DeviceSetup
  extends StateSetup,
    Partial<Pick<DeviceParts, 'microphone' | 'speaker' | 'actuators' | 'commands' | 'sensorSources'>> {
  /** The offline loop's agent. On the profile's broker, either of these starts the loop too, for this device alone. */
  readonly agent?: AgentSettings;
  readonly echo?: boolean;
  readonly loopEvents?: Events;
}

/** A device that is yet to be started, so that listeners miss nothing, and the parts that were opened for it. */
export interface OpenDevice {
  readonly device: Device;
  readonly pins: Pins;
  readonly channel: DeviceChannel;
  /** Resolves when the commands' programs that are running now have ended. */
  programsEnded(): Promise<unknown>;
}

/** The device of a profile, on the pins, sound and server that it names, or else on the offline loop. */
export async function openDevice(setup: DeviceSetup, teardown: Teardown): Promise<OpenDevice> {
  const { profile, clock, actuators, commands } = setup;
  const { mic = 'none', micChannel, speaker = 'none', speakerRate } = profile.audio;
  const address = await addressFor(setup, teardown);
  const parts = {
    // The offline loop's broker cannot carry MCP. Turning it off avoids a notice about a broker that the user never chose.
    channel: await openChannel(addressOf(profile) === undefined ? { ...profile, mcp: false } : profile, {
      ...address,
      clock,
    }),
    hub: await hubFor(setup, address.url),
    microphone: setup.microphone ?? (await openMicrophone(mic, clock, micChannel)),
    speaker: setup.speaker ?? (await openSpeaker(speaker, { sampleRate: speakerRate, clock })),
    sensorSources: await openSensors(profile, teardown, setup.sensorSources),
    stateFile: await openStateFile(setup),
    pins: await openPins(profile, clock),
  };
  const running = new Set<Promise<unknown>>();
  const follow = <T>(work: Promise<T>): Promise<T> => {
    running.add(work);
    return work.finally(() => running.delete(work));
  };
  const all = { ...parts, profile, clock, actuators, commands, runPrograms: true };
  const device = await assembleDevice(all, teardown, follow).catch(async (error: unknown) => {
    // There is no device to release them.
    await parts.pins.close();
    throw error;
  });
  return { ...parts, device, programsEnded: () => Promise.allSettled(running) };
}

/** Scenarios, fleets and replays assemble their own devices, and so never show on the user's hub. */
async function hubFor({ profile, clock }: DeviceSetup, url: string): Promise<Hub | undefined> {
  if (!profile.homeAssistant) return undefined;
  const { openHub } = await import('../integrations/home-assistant/hub.ts');
  const own = dialectOf(profile).addressKey === 'broker' ? url : profile.broker;
  return openHub(profile, profile.homeAssistant, own, clock);
}

async function addressFor(setup: DeviceSetup, teardown: Teardown): Promise<Pick<Server, 'url' | 'voiceUrl'>> {
  const {
    profile,
    clock,
    echo,
    agent = echo ? undefined : profile.agent,
    loopEvents: events = new Events(clock),
  } = setup;
  const broker = addressOf(profile);
  if (broker !== undefined && !setup.agent && !echo && !isOwnPlatform(profile)) return { url: broker };
  const { startLoop } = await import('./loop.ts');
  const outside = broker !== undefined && { broker, only: true, startsOffline: true };
  const server = await startLoop({ profile, clock, events, agent, echo, port: 0, ...outside });
  teardown.add(() => server.stop());
  return { url: broker ?? server.url, voiceUrl: server.voiceUrl };
}

/**
 * Makes a device that is yet to be started, with a wake spotter if its profile needs one. It stops with `teardown`.
 * If the process exits or crashes first, its outputs still go to their safe values.
 */
export async function assembleDevice(
  parts: Omit<DeviceParts, 'wakeSpotter' | 'programs'> & {
    readonly wakeSpotter?: false;
    readonly runPrograms?: boolean;
  },
  teardown: Teardown,
  holdFor = <T>(work: Promise<T>): Promise<T> => work,
): Promise<Device> {
  const { profile, actuators = [] } = parts;
  const wakeSpotter = parts.wakeSpotter === false ? undefined : await openSpotter(profile.audio, teardown, holdFor);
  const commands = parts.commands?.map((command) => ({
    ...command,
    run(params: Parameters<typeof command.run>[0]) {
      const state = command.run(params);
      return state instanceof Promise ? holdFor(state) : state;
    },
  }));
  const hasPrograms = parts.runPrograms && Object.values(profile.commands).some(({ program }) => program);
  const programs = hasPrograms ? (await import('./programs.ts')).programRunner(profile, teardown, holdFor) : undefined;
  const device = new Device({ ...parts, commands, programs, wakeSpotter });
  if (profile.gpio !== 'mock' || actuators.length > 0) {
    const makeSafe = (): void => device.makeSafe();
    process.on('exit', makeSafe);
    teardown.add(() => process.off('exit', makeSafe));
  }
  teardown.add(() => device.stop());
  return device;
}

/** Starts a device and waits for its session. The first failure to get one is final. */
export async function connectDevice(device: Device): Promise<void> {
  const failed = new Promise<never>((_, reject) => device.connectionErrors.on(reject));
  failed.catch(() => {});
  await device.start();
  await Promise.race([device.ready, failed]);
}
