import * as z from 'zod';
import { codeSchema } from '../shared/schemas.ts';
import { type Describe, nameOf } from '../shared/wire.ts';

export const SOCKET_PATH = '/soulmate/voiceChat/v1';

const text = z.string().nullish();
/** The vendor writes a number now as one and now as text. */
export const numeric = z.union([z.number(), z.string().regex(/^\d+$/).transform(Number)]);
export const statusSchema = z.object({ code: z.union([numeric, z.string()]).nullish(), msg: text });

export const serverMessageSchema = statusSchema.extend({
  /** Our server tells our device the error's own code. */
  voxpinCode: codeSchema.optional(),
  contentType: text,
  content: z
    .object({
      roundId: text,
      eventType: text,
      activityType: text,
      eventData: z.unknown().optional(),
      text,
      textType: text,
      content: text,
      finishReason: text,
      audioBase64: text,
      audioAue: text,
    })
    .nullish()
    .transform((content) => content ?? {}),
});

export type ServerMessage = z.output<typeof serverMessageSchema>;
export type Content = ServerMessage['content'];

const format = z.object({
  binary: z.boolean().nullish(),
  codec: z.enum(['pcm', 'opus'], 'must be pcm or opus: the stand-in has no other').default('pcm'),
  sampleRate: numeric.pipe(z.literal([16_000, 24_000, 32_000])).default(16_000),
  frameSizeMs: numeric.pipe(z.int().min(10).max(120)).optional(),
  frameSize: numeric.pipe(z.int().nonnegative()).optional(),
});

export const audioSettingsSchema = z.object({
  binary: z.boolean().nullish(),
  input: format.prefault({}),
  output: format
    .refine(
      ({ codec, frameSizeMs = 60 }) => (codec === 'pcm' ? frameSizeMs >= 60 : [10, 20, 40, 60].includes(frameSizeMs)),
      {
        error: 'frameSizeMs must be 60 to 120 for pcm, and 10, 20, 40 or 60 for opus',
      },
    )
    .prefault({}),
});

export const deviceMessageSchema = z.discriminatedUnion('contentType', [
  z.object({ mid: text, contentType: z.literal('PING') }),
  z.object({ mid: text, contentType: z.literal('TEXT'), content: z.object({ input: z.string() }) }),
  z.object({ mid: text, contentType: z.literal('AUDIO'), content: z.object({ audioBase64: z.string() }) }),
  z.object({
    mid: text,
    contentType: z.literal('EVENT'),
    content: z.object({ eventType: z.string(), eventData: z.looseObject({}).nullish() }),
  }),
  z.object({
    mid: text,
    contentType: z.literal('ACTIVITY'),
    content: z.object({ activityType: z.string(), kvData: z.record(z.string(), z.unknown()).nullish() }),
  }),
]);

export type DeviceMessage = z.output<typeof deviceMessageSchema>;

type Named = { contentType?: unknown; content?: { eventType?: unknown }; voxpin?: { type?: unknown } };

const SOUND = /("audioBase64": ?")[^"]*/;

export const describe: Describe = (data) => {
  if (typeof data !== 'string') return { name: 'audio', audio: true, text: 'sound' };
  const shown = data.replace(SOUND, '$1…');
  const name = nameOf<Named>(shown, ({ contentType, content, voxpin }) =>
    voxpin ? ['voxpin', voxpin.type] : [content?.eventType ?? contentType],
  );
  return { name, audio: name === 'AUDIO' || name === 'TTS', text: shown };
};
