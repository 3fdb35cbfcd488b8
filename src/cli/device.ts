import { type OpenDevice, openDevice } from '../app/device.ts';
import { canAnswerItself, isOwnPlatform } from '../app/own-platform.ts';
import { systemClock } from '../core/clock.ts';
import { VoxpinError } from '../core/errors.ts';
import { Events } from '../core/events.ts';
import { Teardown } from '../core/teardown.ts';
import { addressOf } from '../dialects/index.ts';
import type { Microphone } from '../hardware/microphone.ts';
import type { Speaker } from '../hardware/speaker.ts';
import { LOCAL_AGENT } from '../profile/agent-settings.ts';
import type { Profile } from '../profile/schema.ts';
import type { RecordOptions } from './device-options.ts';
import { type LoopArguments, loopFrom } from './loop.ts';
import { neverPause } from './signals.ts';

export interface Setup {
  readonly profile: Profile;
  readonly options: LoopArguments & RecordOptions & { readonly profile?: string };
  readonly microphone: Microphone;
  readonly speaker: Speaker;
  /** Gets the events of the device and of the offline loop. */
  readonly events: Events;
}

export interface Assembly extends OpenDevice {
  /** What is added here is undone once the device has stopped. */
  readonly afterwards: Teardown;
}

/** Passes on what only the loop knows. The device reports sessions and failed tasks itself. */
function loopEvents(events: Events): Events {
  const all = new Events(systemClock);
  all.on((event) => {
    const speechFailed = event.type === 'error' && event.code === 'speech_failed';
    if (event.type === 'listening' || event.type === 'notice' || speechFailed) events.emit(event);
  });
  return all;
}

/** A server has its own agent. */
function checkAgent({ profile, options, events }: Setup): void {
  if (addressOf(profile) === undefined || canAnswerItself(profile)) return;
  const reason = `in the dialect ${profile.dialect} the other side chooses the agent`;
  if (options.agent === LOCAL_AGENT) throw new VoxpinError('usage', `--agent cannot be used, since ${reason}`);
  if (profile.agent || profile.ownPlatform) {
    events.report({ type: 'notice', message: `the profile's agent is not used, since ${reason}` });
  }
}

/**
 * Assembles the device, with the offline loop if it has no address, and gives it to `job`, which starts it.
 * However the job or the process ends, the outputs are left at their safe values.
 */
export async function withDevice<T>(setup: Setup, job: (assembly: Assembly) => Promise<T>): Promise<T> {
  const { profile, options, microphone, speaker, events } = setup;
  const teardown = new Teardown();
  try {
    const afterwards = new Teardown();
    teardown.add(() => afterwards.run());
    checkAgent(setup);
    const usesLoop =
      addressOf(profile) === undefined || isOwnPlatform(profile) || options.agent !== undefined || options.echo;
    const chosen = usesLoop ? loopFrom(options, profile) : { profile };
    const parts = { clock: systemClock, microphone, speaker, loopEvents: loopEvents(events) };
    const opened = await openDevice({ ...chosen, ...parts, profileFile: options.profile, env: process.env }, teardown);
    const { device } = opened;
    device.events.on((event) => events.emit(event));
    if (options.record !== undefined) {
      const { startRecording } = await import('./record.ts');
      afterwards.add(await startRecording(options.record, device, setup));
    }
    // Mock outputs too, so that a crash looks the same on a desk as on a board.
    process.on('exit', () => device.makeSafe());
    neverPause();
    return await job({ ...opened, afterwards });
  } finally {
    await teardown.run();
  }
}
