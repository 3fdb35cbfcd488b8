/** What passes between the panel's server and its page, as JSON. Sound travels beside it in binary frames of 16-bit PCM. */
import * as z from 'zod';
import type { WireFrame } from '../conversation/channel.ts';
import { type CommandResult, commandSchema, type DeviceState } from '../conversation/command.ts';
import type { State } from '../core/events.ts';
import type { TurnSummary } from '../core/turns.ts';
import type { ActuatorSpec, InputSpec, StatusLedSpec } from '../profile/hardware-schema.ts';

export const actionSchema = z.discriminatedUnion('type', [
  z.object({ type: z.literal('type'), text: z.string().trim().min(1) }),
  z.object({ type: z.literal('talk'), down: z.boolean() }),
  z.object({ type: z.literal('interrupt') }),
  z.object({ type: z.literal('mute'), muted: z.boolean() }),
  z.object({ type: z.literal('input'), name: z.string(), active: z.boolean() }),
  z.object({ type: z.literal('sensor'), name: z.string(), value: z.number().nullable() }),
  z.object({ type: z.literal('command'), command: commandSchema }),
  z.object({ type: z.literal('instruction'), data: z.unknown() }),
  z.object({ type: z.literal('cut'), cut: z.boolean() }),
  /** This tab is the one that the user is at, and so the one that plays sound. */
  z.object({ type: z.literal('focus') }),
  /** This tab's binary frames are from now on the microphone, at this rate. */
  z.object({ type: z.literal('microphone'), sampleRate: z.int().min(8000).max(192_000) }),
  /** Does nothing but tell the age of the binary frames that follow. */
  z.object({ type: z.literal('sound') }),
]);

/** What may stand beside an action. One with an `id` is answered. `sentAt` is by the server's clock, as its beats have told it. */
export const envelopeSchema = z.object({ id: z.int().optional(), sentAt: z.number().optional() });

export type Action = z.input<typeof actionSchema>;
export type Lang = 'en' | 'zh';

/** A message with its secrets hidden. */
export interface WireRow extends WireFrame {
  readonly at: number;
}

export interface SensorLayout {
  readonly type: string;
  readonly unit?: string;
  /** Whether its reading can be set. */
  readonly mock: boolean;
}

/** What never changes while the process runs. */
export interface Layout {
  readonly clientId: string;
  readonly agentId: string;
  readonly dialect: string;
  /** The broker's or the server's. */
  readonly url: string;
  readonly gpio: string;
  readonly listen: string;
  /** If each request must begin with it. */
  readonly wakePhrase?: string;
  readonly actuators: readonly (readonly [string, ActuatorSpec])[];
  readonly inputs: readonly (readonly [string, InputSpec])[];
  readonly sensors: readonly (readonly [string, SensorLayout])[];
  readonly statusLed?: StatusLedSpec;
  /** What to call each actuator, input and sensor. */
  readonly labels: Readonly<Record<string, Readonly<Record<Lang, string>>>>;
  readonly commands: readonly string[];
  readonly hints: Readonly<Record<Lang, readonly string[]>>;
  readonly browserMicrophone: boolean;
  /** The sample rate, if the browser is the speaker. */
  readonly browserSpeaker?: number;
}

/** How things stand. An update holds only what has changed. */
export interface Readings {
  state: State;
  /** While a link that has one is up. */
  mqttVersion: string;
  cut: boolean;
  muted: boolean;
  /** The microphone's RMS level, from 0 to 1. */
  level: number;
  /** Logical values of actuators, inputs and sensors, where null is unknown, and electrical levels, by name. */
  values: DeviceState;
  levels: Record<string, 0 | 1>;
}

/** A turn, or what happened between two turns. */
export interface Exchange extends TurnSummary {
  readonly id: string;
  /** The recogniser found no words in the speech. */
  readonly unheard?: boolean;
}

export interface Update {
  readonly readings: Partial<Readings>;
  /** Those that are new or have changed. */
  readonly exchanges: readonly Exchange[];
  readonly wire: readonly WireRow[];
}

export interface Problem {
  readonly code: string;
  readonly message: string;
}

export type ServerMessage =
  | ({ readonly type: 'snapshot'; readonly layout: Layout; readonly at: number } & Update)
  | ({ readonly type: 'update' } & Update)
  /** Comes every second, so that a page can tell a quiet device from one that has stopped. */
  | { readonly type: 'beat'; readonly at: number }
  /** Drop the sound that is scheduled. */
  | { readonly type: 'hush' }
  /** Another tab has become the microphone. */
  | { readonly type: 'deafen' }
  /** Comes after the update that shows what the request did. */
  | { readonly type: 'done'; readonly id: number; readonly result?: CommandResult }
  | ({ readonly type: 'refusal'; readonly id?: number } & Problem);
