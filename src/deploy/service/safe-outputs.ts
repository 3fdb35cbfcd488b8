import type { Clock } from '../../core/clock.ts';
import { type Events, STATUS_LED } from '../../core/events.ts';
import { openPins } from '../../hardware/open-pins.ts';
import { claimOutput, claimSwitch } from '../../hardware/outputs.ts';
import type { ActuatorSpec } from '../../profile/hardware-schema.ts';
import type { Profile } from '../../profile/schema.ts';

/** The part of a profile that says which outputs there are. It holds no secret. */
export type Wiring = Pick<Profile, 'gpio' | 'pwmChip' | 'actuators' | 'statusLed'>;

export function wiringOf({ gpio, pwmChip, actuators, statusLed }: Profile): Wiring {
  return { gpio, pwmChip, actuators, statusLed };
}

/**
 * For after a crash. Each output is claimed directly at its safe value, so none passes through its initial one.
 * One that fails is reported and does not keep the others waiting.
 */
export async function makeOutputsSafe(wiring: Wiring, clock: Clock, events: Events): Promise<void> {
  const pins = await openPins(wiring, clock);
  const claims: Promise<unknown>[] = Object.entries(wiring.actuators).map(([name, spec]) =>
    claimOutput(pins, events, name, { ...spec, initial: 'safe' in spec ? spec.safe : undefined } as ActuatorSpec),
  );
  if (wiring.statusLed) claims.push(claimSwitch(pins, events, STATUS_LED, wiring.statusLed, false));
  await Promise.all(claims.map((claim) => claim.catch((error: unknown) => events.reportError(error))));
  await pins.close();
}
