/** What a device and the process that guards its outputs agree on, for Linux's pins and Firmata's alike. */

export const HEARTBEAT_MS = 200;
/** After this long with no message the device counts as frozen. It leaves the guard time to act within a second. */
export const FROZEN_MS = 900;
/** The guard of a device that was killed holds its outputs until it has made them safe, which takes it less than this. */
export const RELEASE_WAIT_MS = 1000;
/** Where the guard finds its end of the socket. */
export const GUARD_FD = 3;

/** All that the guard knows of one output. Values are levels for a line, and nanoseconds for PWM. */
export interface Plan {
  readonly id: number;
  readonly kind: 'line' | 'pwm';
  readonly safe: number;
  /** It is made safe only after the others are. */
  readonly last?: boolean;
  readonly value: number;
  /** The writes that are to come, in order, at times of `monotonicMs`. */
  readonly steps: readonly { readonly at: number; readonly value: number }[];
}

/** A clock that both processes share. */
export function monotonicMs(): number {
  const [seconds, nanoseconds] = process.hrtime();
  return seconds * 1e3 + nanoseconds / 1e6;
}
