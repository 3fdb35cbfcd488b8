import type { Endpoint } from '../../../core/addresses.ts';
import type { Fixture } from '../../fixture/fixture.ts';
import type { StartMode, Wires } from '../../scenario/schema.ts';

/** Someone else's firmware, and all that reaches it. Without `broker`, `listen` or `dial` it has no platform. */
export interface FirmwareSpec {
  readonly kind: 'firmware';
  readonly server?: undefined;
  /** An outside broker, which gets the profile's login. The profile's `clientId` and `agentId` name the device there. */
  readonly broker?: string;
  /** Where the firmware connects: to the stand-in, or through to `broker`. */
  readonly listen?: Endpoint;
  /** Where the firmware listens, in a dialect whose platform dials. */
  readonly dial?: Endpoint;
  /** Turns every other device away. Without it, the first to open a session is the one under test. */
  readonly clientId?: string;
  /** It opens a session only when it is woken, so a scenario starts without one. */
  readonly onDemand?: boolean;
  readonly start?: StartMode;
  /** How long it may take to start and to open a session. */
  readonly sessionMs?: number;
  readonly wires?: Wires;
  /** The sound devices that speak to it and listen to it. */
  readonly mouth?: string;
  readonly ear?: string;
  readonly fixture: Fixture;
}

/** Whether the link passes through this process, which can then see it and break it. */
export function isRelayed({ listen, dial }: Pick<FirmwareSpec, 'listen' | 'dial'>): boolean {
  return listen !== undefined || dial !== undefined;
}

export function hasPlatform(spec: Pick<FirmwareSpec, 'broker' | 'listen' | 'dial'>): boolean {
  return spec.broker !== undefined || isRelayed(spec);
}
