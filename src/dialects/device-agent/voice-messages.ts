/** What goes over the voice WebSocket. */
import * as z from 'zod';
import { slices, toBytes } from '../../audio/pcm.ts';
import { idSchema } from '../../conversation/manifest.ts';
import { VoxpinError } from '../../core/errors.ts';
import { type Describe, nameOf } from '../shared/wire.ts';

export const VOICE_PATH = '/ws/voice';
export const SUBPROTOCOL = 'voice-protocol-v3';
export const VERSION = 3;

const HEADER_BYTES = 4;
const AUDIO = 0;
const JSON_TEXT = 1;
/** A frame's length is stated in 16 bits. */
const MAX_FRAME_SAMPLES = 32_767;

const taskId = z
  .string()
  .max(256)
  .nullish()
  .transform((id) => id || undefined);
const sampleRate = z.int().min(8000).max(48_000);
const maybeText = z.string().optional().catch(undefined);

export const fromDevice = z.discriminatedUnion('type', [
  z.object({
    type: z.literal('hello'),
    audio_params: z
      .object({
        format: z.literal('pcm', 'must be pcm').optional(),
        sample_rate: sampleRate.default(16_000),
        channels: z.literal(1, 'must be 1').optional(),
      })
      .prefault({}),
    deviceId: idSchema.optional(),
    productId: idSchema.optional(),
  }),
  z.object({ type: z.literal('listen'), mode: z.enum(['manual', 'auto']).default('manual'), taskId }),
  z.object({ type: z.literal('stop'), taskId }),
  z.object({ type: z.literal('abort'), taskId }),
  z.object({ type: z.literal('goodbye') }),
]);

export const fromServer = z.discriminatedUnion('type', [
  z.object({
    type: z.literal('hello'),
    session_id: z.string(),
    audio_params: z.object({ sample_rate: sampleRate }).optional().catch(undefined),
  }),
  z.object({ type: z.literal('asr'), text: z.string().default(''), definite: z.boolean().default(false), taskId }),
  z.object({
    type: z.literal('agent_reply'),
    text: z.string().default(''),
    streaming: z.boolean().default(false),
    taskId,
  }),
  z.object({ type: z.literal('tts_complete'), taskId }),
  z.object({
    type: z.literal('error'),
    message: maybeText,
    msg: maybeText,
    error: z.unknown().optional(),
    code: z.unknown().optional(),
    taskId,
  }),
]);

export type DeviceMessage = z.output<typeof fromDevice>;
export type ServerMessage = z.output<typeof fromServer>;

/** No source shows the form of an error, so the reason may be under any of the usual keys. */
export function reasonOf({ message, msg, error }: Extract<ServerMessage, { type: 'error' }>): string {
  const reason = message ?? msg ?? Object(error).message ?? error;
  return typeof reason === 'string' && reason ? reason : 'no reason given';
}

export function audioFrame(pcm: Uint8Array): Buffer {
  const frame = Buffer.allocUnsafe(HEADER_BYTES + pcm.length);
  frame.writeUInt16BE(AUDIO, 0);
  frame.writeUInt16BE(pcm.length, 2);
  frame.set(pcm, HEADER_BYTES);
  return frame;
}

const sharedFrames = new WeakMap<Int16Array, readonly Buffer[]>();

/** As many messages as the samples need. */
export function audioFrames(samples: Int16Array): readonly Buffer[] {
  return sharedFrames.get(samples) ?? [...slices(samples, MAX_FRAME_SAMPLES)].map((part) => audioFrame(toBytes(part)));
}

/** For samples that never change, and will be sent many times. */
export function encodeOnce(frames: readonly Int16Array[]): void {
  for (const samples of frames) sharedFrames.set(samples, audioFrames(samples));
}

/** The PCM of a binary message, or its JSON as text. */
export function unframe(frame: Buffer): Buffer | string {
  const end = frame.length < HEADER_BYTES ? Number.NaN : HEADER_BYTES + frame.readUInt16BE(2);
  if (end !== frame.length)
    throw new VoxpinError(
      'bad_audio',
      `a binary message of ${frame.length} bytes does not have the length that its header states`,
    );
  const payload = frame.subarray(HEADER_BYTES);
  if (frame[0] === AUDIO) return payload;
  if (frame[0] === JSON_TEXT) return payload.toString();
  throw new VoxpinError('bad_message', `a binary message has the unknown type ${frame[0]}`);
}

export const describe: Describe = (data) => {
  if (typeof data !== 'string') {
    const audio = data[0] === AUDIO;
    return { name: audio ? 'audio' : 'binary', audio, text: `${data.length} bytes` };
  }
  const name = nameOf<{ type?: unknown; voxpin?: { type?: unknown } }>(data, ({ type, voxpin }) => [
    type,
    voxpin?.type,
  ]);
  return { name, audio: false, text: data };
};
