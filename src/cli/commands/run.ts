import { resolve } from 'node:path';
import { createInterface } from 'node:readline';
import { isatty } from 'node:tty';
import { setFlagsFromString } from 'node:v8';
import { type Command, Option } from 'commander';
import type { Device } from '../../bridge/device.ts';
import { systemClock } from '../../core/clock.ts';
import { VoxpinError } from '../../core/errors.ts';
import { Events } from '../../core/events.ts';
import { openMicrophone, openSpeaker } from '../../hardware/open-sound.ts';
import { isWavPath } from '../../profile/profile.ts';
import { LISTEN_MODES } from '../../profile/schema.ts';
import { withDevice } from '../device.ts';
import { addDeviceOptions, type DeviceOptions, profileFrom } from '../device-options.ts';
import { printEvents } from '../event-lines.ts';
import { addLoopOptions, type LoopArguments } from '../loop.ts';
import { aborted, stopSignal } from '../signals.ts';

export function define(command: Command): void {
  command
    .option('--mic <device>', 'default, a sound device, a .wav path or none')
    .option('--speaker <device>', 'default, a sound device, a .wav path or none')
    .addOption(new Option('--listen <mode>', 'what starts an utterance (default: vad)').choices(LISTEN_MODES));
  addLoopOptions(addDeviceOptions(command));
  command.action(run);
}

async function run(options: DeviceOptions & LoopArguments): Promise<void> {
  const stopped = aborted(stopSignal());
  const profile = await profileFrom(options);
  const { mic = 'default', speaker: output = 'default', speakerRate } = profile.audio;
  if (isWavPath(mic) && isWavPath(output) && resolve(mic) === resolve(output)) {
    throw new VoxpinError('usage', `the speaker would overwrite the microphone's file ${mic}`);
  }
  const microphone = await openMicrophone(mic, systemClock);
  const speaker = await openSpeaker(output, { sampleRate: speakerRate, clock: systemClock });
  const events = new Events(systemClock);
  const live = !options.json && isatty(0) && isatty(1);
  const view = live ? new (await import('../live-view.ts')).LiveView(events) : undefined;
  if (!view) printEvents(events, options.json);

  try {
    await withDevice({ profile, options, microphone, speaker, events }, async ({ device }) => {
      view?.open(device);
      await device.start();
      await Promise.race([device.ready, stopped]);
      // A device's garbage is small and short-lived, and V8 would let its young generation grow by tens of megabytes.
      setFlagsFromString('--semi-space-growth-factor=1');
      // Reading a terminal from the background would suspend the process.
      if (!isatty(0)) typeLines(device).catch((error: unknown) => events.reportError(error));
      await stopped;
    });
  } finally {
    view?.close();
  }
}

/** Each line of standard input is a turn, begun when the one before is over. */
async function typeLines(device: Device): Promise<void> {
  for await (const line of createInterface(process.stdin)) {
    if (line.trim() !== '') await device.type(line.trim());
  }
}
