import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { systemClock } from '../core/clock.ts';
import { VoxpinError } from '../core/errors.ts';
import { Events } from '../core/events.ts';
import type { Wiring } from '../deploy/service/safe-outputs.ts';
import { printEvents } from './event-lines.ts';

/**
 * Lists the outputs for as long as the device may have left them unsafe.
 * The profile cannot serve for that: it may have been edited since the device started.
 */
export function wiringFile(): string {
  const folder = process.env.RUNTIME_DIRECTORY;
  if (!folder)
    throw new VoxpinError('usage', 'only the systemd unit runs this. To be the device by hand, use voxpin run.');
  return join(folder, 'outputs.json');
}

/** The unit's `ExecStopPost`. It has nothing to do after a stop in good order. */
export async function afterService(): Promise<void> {
  const file = wiringFile();
  if (!existsSync(file)) return;
  const events = new Events(systemClock);
  printEvents(events);
  events.on(({ type }) => {
    if (type === 'error') process.exitCode = 1;
  });
  events.report({ type: 'notice', message: 'the device did not stop in good order: making its outputs safe' });
  const { makeOutputsSafe } = await import('../deploy/service/safe-outputs.ts');
  await makeOutputsSafe(JSON.parse(readFileSync(file, 'utf8')) as Wiring, systemClock, events);
}
