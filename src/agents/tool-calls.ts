import * as z from 'zod';
import type { Tool } from '../conversation/manifest.ts';
import { VoxpinError } from '../core/errors.ts';

const MAX_CALLS_PER_ROUND = 32;
const MAX_NAME_LENGTH = 64;

/** A call in OpenAI's format, which DolphinX shares. */
export interface ToolCall {
  readonly id: string;
  readonly type: 'function';
  /** `arguments` is JSON as the model wrote it, and so may be anything. */
  readonly function: { readonly name: string; readonly arguments: string };
  /** Gemini's signature of the reasoning behind the call. It refuses a history that has lost it. */
  readonly extra_content?: unknown;
}

export interface ToolResult {
  readonly toolCallId: string;
  readonly content: string;
}

export interface FunctionTool {
  readonly type: 'function';
  readonly function: { readonly name: string; readonly description?: string; readonly parameters: Tool['inputSchema'] };
}

/** A whole call or, with `index`, a piece of one. Some model servers send `arguments` as an object. */
export const fragmentSchema = z.object({
  index: z.int().nonnegative().nullish(),
  id: z.string().nullish(),
  function: z
    .object({
      name: z.string().nullish(),
      arguments: z.union([z.string(), z.looseObject({}).transform((value) => JSON.stringify(value))]).nullish(),
    })
    .nullish(),
  extra_content: z.unknown().optional(),
});

type Fragment = z.output<typeof fragmentSchema>;

/** Joins the fragments of one round into whole calls. */
export class CallJoiner {
  readonly #calls: { id: string; name: string; json: string; index: number | undefined; extra?: unknown }[] = [];

  add(fragments: readonly Fragment[] | null | undefined): this {
    for (const fragment of fragments ?? []) {
      const index = fragment.index ?? undefined;
      const id = fragment.id ?? '';
      const name = fragment.function?.name ?? '';
      let call = this.#calls.findLast((other) => other.index === index);
      // Some servers give every call the index 0, or none: there a new id, or a name, starts the next call.
      const startsNext = index === undefined ? name !== '' : name !== '' && id !== '' && id !== (call?.id || id);
      if (!call || startsNext) {
        call = { id, name, json: '', index };
        if (this.#calls.push(call) > MAX_CALLS_PER_ROUND) {
          throw new VoxpinError('too_many_calls', `the model made over ${MAX_CALLS_PER_ROUND} tool calls at once`);
        }
      }
      call.id ||= id;
      call.name ||= name;
      call.extra ??= fragment.extra_content ?? undefined;
      call.json += fragment.function?.arguments ?? '';
    }
    return this;
  }

  calls(): ToolCall[] {
    return this.#calls
      .toSorted((a, b) => (a.index ?? 0) - (b.index ?? 0))
      .map(({ id, name, json, extra }, position) => ({
        id: id || `call_${position}`,
        type: 'function',
        function: { name, arguments: json },
        extra_content: extra,
      }));
  }
}

/**
 * Tools by the name that a model knows them by. Model servers allow only 64 letters, digits, `_` and `-`, while a
 * device may call a tool `self.light.set`. A name that is already allowed never changes.
 */
export function byFunctionName(tools: readonly Tool[]): Map<string, Tool> {
  const ownNames = new Set(tools.map(({ name }) => name));
  const named = new Map<string, Tool>();
  for (const tool of tools) {
    const stem = tool.name.replace(/[^\w-]/g, '_').slice(0, MAX_NAME_LENGTH);
    let name = stem;
    for (let count = named.size; name !== tool.name && (ownNames.has(name) || named.has(name)); count++) {
      name = `${stem.slice(0, MAX_NAME_LENGTH - 6)}_${count}`;
    }
    named.set(name, tool);
  }
  return named;
}

export function functionTools(named: ReadonlyMap<string, Tool>): FunctionTool[] {
  return Array.from(named, ([name, { description, inputSchema, aliases, phrases }]) => ({
    type: 'function',
    function: {
      name,
      description:
        [
          description,
          aliases?.length && `Also called: ${aliases.join(', ')}.`,
          phrases?.length && `Use it when the user says something like: ${phrases.join('; ')}.`,
        ]
          .filter(Boolean)
          .join(' ') || undefined,
      // Some servers refuse an object schema without `properties`.
      parameters: { properties: {}, ...inputSchema },
    },
  }));
}
