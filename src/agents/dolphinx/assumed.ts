import * as z from 'zod';
import { MAX_TOOLS, toolSchema } from '../../conversation/manifest.ts';

/*
 * Everything about DolphinX that its released manual has not confirmed. It follows a pre-release reference and what
 * the vendor's open-source web console sends. docs/agents/dolphinx.md grades each part.
 */

interface Route {
  readonly method: 'GET' | 'POST' | 'PUT' | 'DELETE';
  /** Below the base path. */
  readonly path: string;
}

/** By the `action` that each one's envelope names. */
export const ROUTES = {
  'agent.accessible': { method: 'GET', path: '/agent/accessible' },
  'agent.llm.selectable': { method: 'GET', path: '/agent/:id/llm/selectable' },
  'skill.list': { method: 'GET', path: '/skill/list' },
  'session.create': { method: 'POST', path: '/session/create' },
  'session.get': { method: 'GET', path: '/session/:id' },
  'session.update': { method: 'PUT', path: '/session/:id' },
  'session.delete': { method: 'DELETE', path: '/session/:id' },
  'session.messages': { method: 'GET', path: '/session/:id/messages' },
  'session.summary': { method: 'POST', path: '/session/:id/summary' },
  'chat.completions': { method: 'POST', path: '/chat/completions' },
  'network.fetch': { method: 'POST', path: '/network/fetch' },
  'mcp.server.register': { method: 'POST', path: '/mcp/server/register' },
  'mcp.tools.call': { method: 'POST', path: '/mcp/tools/call' },
} as const satisfies Record<string, Route>;

export type Action = keyof typeof ROUTES;

export function pathOf(action: Action, id = ''): string {
  return ROUTES[action].path.replace(':id', () => encodeURIComponent(id));
}

/** The `type` of the envelope in each event of a stream. */
export const STREAM_TYPES = {
  stream_start: 'STREAM_START',
  chunk: 'STREAM_CHUNK',
  reasoning_delta: 'STREAM_REASONING',
  event: 'EVENT',
  stream_end: 'STREAM_END',
  stream_error: 'STREAM_ERROR',
} as const;

/** The manual has no code for a malformed request. */
export const BAD_REQUEST = 'BUS_BAD_REQUEST';

const object = z.record(z.string(), z.unknown());

export const sessionChange = z.object({
  title: z.string().max(1024).optional(),
  llmConfigId: z.string().optional(),
  metadata: object.optional(),
});

export type SessionChange = z.output<typeof sessionChange>;

export const sessionRequest = sessionChange.extend({ agentId: z.string() });

const functionTool = z.object({
  function: toolSchema.pick({ name: true, description: true }).extend({
    parameters: toolSchema.shape.inputSchema.default({ type: 'object' }),
  }),
});

export const chatRequest = z
  .object({
    sessionId: z.string(),
    message: z.string().optional(),
    toolResults: z
      .array(z.object({ toolCallId: z.string(), content: z.string().default('') }))
      .min(1)
      .optional(),
    tools: z.array(functionTool).max(MAX_TOOLS).optional(),
    activeSkillNames: z.array(z.string()).max(64).optional(),
    llmConfigId: z.string().optional(),
    stream: z.boolean().default(true),
  })
  .refine(
    ({ message, toolResults }) => (message === undefined) !== (toolResults === undefined),
    'give exactly one of message and toolResults',
  );

export type ChatRequest = z.output<typeof chatRequest>;

export const summaryRequest = z.object({ force: z.boolean().default(false) });

export const fetchRequest = z.object({
  method: z
    .string()
    .toUpperCase()
    .pipe(z.enum(['GET', 'POST']))
    .default('GET'),
  url: z.url({ protocol: /^https?$/ }),
  headers: z.record(z.string().regex(/^[\w-]+$/), z.string().regex(/^[\t -~]*$/)).default({}),
  body: z.string().optional(),
  timeoutMs: z.int().positive().default(10_000),
  maxBodyBytes: z
    .int()
    .positive()
    .default(2 * 1024 * 1024),
});

export type FetchRequest = z.output<typeof fetchRequest>;

export const mcpServerRequest = z.object({
  name: z.string().min(1).max(256),
  endpoint: z.object({ url: z.url({ protocol: /^https?$/ }) }),
});

export const mcpCallRequest = z.object({ toolName: z.string(), arguments: object.default({}) });
