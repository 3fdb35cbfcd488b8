import * as z from 'zod';
import { dig, jsonOf } from '../loose-json.ts';
import type { ToolResult } from '../tool-calls.ts';
import type { Findings } from './findings.ts';

export const TOOL_RULES = {
  'tool-calls': 'Each tool call has an id of its own, the type function, a name and a JSON object in a string',
  'tool-results': "The calls' results are taken, and answered",
};

const json = z
  .string()
  .refine((text) => text === '' || z.looseObject({}).safeParse(jsonOf(text)).success, 'must hold a JSON object');

const callsSchema = z
  .array(
    z.object({
      id: z.string().min(1),
      type: z.literal('function'),
      function: z.object({ name: z.string().min(1), arguments: json }),
    }),
  )
  .refine((calls) => new Set(calls.map(({ id }) => id)).size === calls.length, 'two calls share an id');

/** Judges a round's calls, and gives a success for each. Nothing is run. */
export function judgeCalls(
  calls: unknown[],
  bytes: string,
  findings: Pick<Findings<'tool-calls'>, 'fit'>,
): ToolResult[] {
  if (calls.length === 0 || !findings.fit('tool-calls', callsSchema, calls, bytes)) return [];
  return calls.map((call) => ({ toolCallId: dig(call, 'id') as string, content: '{"ok":true,"state":{}}' }));
}
