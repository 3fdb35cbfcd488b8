import * as z from 'zod';
import { commandSchema } from '../../conversation/command.ts';
import { imageSchema } from '../../conversation/image.ts';
import { optionalText } from '../loose-json.ts';

export const PROTOCOL_EXTENSION = 'https://help.aliyun.com/zh/model-studio/multimodal-integration-a2a-protocol';
export const INTENT_EXTENSION = 'https://help.aliyun.com/zh/model-studio/multimodal-integration-a2a-intent';
export const TOKEN_HEADER = 'x-api-key';
/** A2A 0.2.5's name, which Bailian uses, then 0.3's. */
export const CARD_PATHS = ['/.well-known/agent.json', '/.well-known/agent-card.json'] as const;
const MAX_COMMANDS = 256;

const part = z.object({ text: z.string().nullish() });

/** Bailian uses text parts only, and other kinds are passed over. */
export function textOf(parts: readonly z.output<typeof part>[] | null | undefined): string {
  return parts?.map(({ text }) => text ?? '').join('') ?? '';
}

export const cardSchema = z.object({
  url: z.url({ protocol: /^https?$/ }),
  capabilities: z
    .object({ streaming: z.boolean().nullish(), extensions: z.array(z.object({ uri: z.string() })).nullish() })
    .nullish(),
});

const artifact = z.object({
  artifactId: z.string().catch(''),
  parts: z.array(part).nullish(),
  metadata: z
    .object({
      commands: z.array(commandSchema).max(MAX_COMMANDS).nullish(),
      /** Ours: free-form Instruction data, which Bailian has no place for. */
      instructions: z.array(z.unknown()).optional().catch(undefined),
    })
    .nullish(),
});

const status = z.object({ state: z.string(), message: z.object({ parts: z.array(part).nullish() }).nullish() });
const scope = { taskId: optionalText, contextId: optionalText };

const result = z.discriminatedUnion('kind', [
  z.object({
    kind: z.literal('task'),
    id: optionalText,
    contextId: optionalText,
    status,
    artifacts: z.array(artifact).nullish(),
  }),
  z.object({ kind: z.literal('artifact-update'), ...scope, artifact, append: z.boolean().nullish() }),
  z.object({ kind: z.literal('status-update'), ...scope, status, final: z.boolean().nullish() }),
  z.object({ kind: z.literal('message'), ...scope, parts: z.array(part) }),
]);

export type ReceivedArtifact = z.output<typeof artifact>;
export type Result = z.output<typeof result>;

export const responseSchema = z.object({
  result: result.nullish(),
  error: z.object({ code: z.number().catch(0), message: z.string().catch('') }).nullish(),
});

export const rpcIdSchema = z.object({ id: z.union([z.string(), z.int()]).nullish() });

export const rpcRequestSchema = rpcIdSchema.extend({
  jsonrpc: z.literal('2.0'),
  method: z.string().min(1),
  params: z.unknown().optional(),
});

const historyLength = z.int().nonnegative().nullish();

export const sendParamsSchema = z.object({
  message: z.object({
    messageId: z.string().min(1).max(256),
    role: z.enum(['user', 'agent']),
    parts: z.array(part.extend({ kind: z.enum(['text', 'file', 'data']) })),
    ...scope,
    metadata: z
      .object({
        user: z.object({ userId: optionalText }).nullish(),
        device: z.object({ clientIp: optionalText, deviceId: optionalText }).nullish(),
        location: z.object({ city: optionalText, longitude: optionalText, latitude: optionalText }).nullish(),
        userDefinedParams: z.record(z.string(), z.unknown()).nullish(),
        images: z.array(imageSchema).nullish(),
        commandResults: z.array(z.record(z.string(), z.unknown())).nullish(),
      })
      .nullish(),
  }),
  configuration: z.object({ blocking: z.boolean().nullish(), historyLength }).nullish(),
});

export type ReceivedMessage = z.output<typeof sendParamsSchema>['message'];

export const taskParamsSchema = z.object({ id: z.string(), historyLength });
