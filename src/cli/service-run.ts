import { rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import type { Device } from '../bridge/device.ts';
import { systemClock } from '../core/clock.ts';
import { VoxpinError } from '../core/errors.ts';
import { Events } from '../core/events.ts';
import { openNotify } from '../deploy/service/notify.ts';
import { wiringOf } from '../deploy/service/safe-outputs.ts';
import { ONLINE, WAITING } from '../deploy/service/status-text.ts';
import { loadProfile } from '../profile/profile.ts';
import { withDevice } from './device.ts';
import { printEvents } from './event-lines.ts';
import { wiringFile } from './service-safe.ts';
import { aborted, stopSignal } from './signals.ts';
import { openSound } from './sound-parts.ts';
import { printable } from './terminal.ts';

/** The unit's `ExecStart`. It is ready once it holds its hardware, with or without a network. */
export async function runService(profileFile: string): Promise<void> {
  const stopped = aborted(stopSignal());
  const wiring = wiringFile();
  const notify = openNotify(process.env.NOTIFY_SOCKET);
  // The state belongs to the board, whichever release and client id it has.
  const stateFile = process.env.STATE_DIRECTORY && join(process.env.STATE_DIRECTORY, 'state.json');
  const profile = { stateFile, ...(await loadProfile(profileFile, process.env)) };
  const { microphone, speaker } = await openSound(profile.audio);
  if (!microphone || !speaker) throw new VoxpinError('bad_file', 'a service cannot use the browser as a sound device');
  const events = new Events(systemClock);
  printEvents(events);
  events.report({ type: 'notice', message: `client id ${profile.clientId}` });

  await withDevice({ profile, options: {}, microphone, speaker, events }, async ({ device }) => {
    followStatus(device, (status) => notify(`STATUS=${printable(status)}`));
    writeFileSync(wiring, JSON.stringify(wiringOf(profile)));
    await device.start();
    notify('READY=1');
    // From the event loop, so that the beats end when the timers behind maxOnMs can no longer run.
    const watchdogMs = Number(process.env.WATCHDOG_USEC) / 1000;
    if (watchdogMs > 0) setInterval(() => notify('WATCHDOG=1'), watchdogMs / 3);
    await Promise.race([device.ready, stopped]);
    await stopped;
  });
  rmSync(wiring);
}

function followStatus(device: Device, report: (status: string) => void): void {
  let reason = 'connecting';
  const update = (cause = reason): void => {
    reason = device.state === 'offline' ? cause : 'reconnecting';
    report(device.state === 'offline' ? `offline: ${reason}` : ONLINE);
  };
  device.connectionErrors.on(({ message }) => update(message));
  device.events.on((event) => {
    if (event.type === 'state') update();
    else if (event.type === 'listening') report(`${WAITING} at ${event.url}`);
    else if (event.type === 'error') update(event.message);
  });
}
