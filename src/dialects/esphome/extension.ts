/**
 * What Voxpin's device and its stand-in hub tell each other besides ESPHome's messages, which have no typed text, no
 * turn ids and no commands with parameters. The hub begins with `hello`, so no other peer ever gets any of this.
 */

import * as z from 'zod';
import { commandSchema } from '../../conversation/command.ts';
import { imageSchema } from '../../conversation/image.ts';
import { contextFields, idSchema } from '../../conversation/manifest.ts';
import { parseJson, parseWith } from '../../transport/json-rpc.ts';
import { codeSchema, resultSchema, toolsSchema } from '../shared/schemas.ts';

/** How Voxpin's device starts the `serverInfo` of its HelloResponse. */
export const VOXPIN = 'voxpin';

const turn = z.string().max(256);

const extensionSchema = z.discriminatedUnion('type', [
  z.object({ type: z.literal('hello') }),
  z.object({
    type: z.literal('manifest'),
    clientId: idSchema,
    agentId: idSchema,
    context: z.object(contextFields),
    tools: toolsSchema,
  }),
  /** Why the hub has no session for the device. It then closes the connection. */
  z.object({ type: z.literal('refusal'), code: codeSchema, message: z.string() }),
  /** Comes before each VoiceAssistantRequest. With `text`, no sound follows. */
  z.object({
    type: z.literal('question'),
    turn,
    text: z.string().optional(),
    images: z.array(imageSchema).readonly().optional(),
  }),
  z.object({ type: z.literal('command'), id: z.int(), command: commandSchema, turn: turn.optional() }),
  z.object({ type: z.literal('result'), id: z.int(), result: resultSchema }),
  z.object({ type: z.literal('instruction'), data: z.unknown().optional(), turn: turn.optional() }),
]);

export type Extension<Type = string> = Extract<z.output<typeof extensionSchema>, { type: Type }>;

export function parseExtension(json: Buffer): Extension {
  return parseWith(extensionSchema, parseJson(json), 'bad_message', 'a Voxpin message');
}

/** ESPHome's messages have names that start with a capital. */
export function isExtension(message: { readonly type: string }): message is Extension {
  return /^[a-z]/.test(message.type);
}
