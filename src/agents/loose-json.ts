import * as z from 'zod';
import { parseJson } from '../transport/json-rpc.ts';

/** An id or a name. Senders write one as a number too, and a missing one as null or "". */
export const optionalText = z
  .union([z.string().max(256), z.number().transform(String)])
  .nullish()
  .transform((text) => text || undefined);

/** Undefined for anything that is not JSON within our limits. */
export function jsonOf(text: string): unknown {
  try {
    return parseJson(text);
  } catch {
    return undefined;
  }
}

/** The value at `path`, for looking into what has not been found valid. */
export function dig(value: unknown, ...path: PropertyKey[]): unknown {
  return path.reduce<unknown>((inner, key) => (inner as Record<PropertyKey, unknown> | null | undefined)?.[key], value);
}

export function listAt(value: unknown, ...path: (string | number)[]): unknown[] {
  const list = dig(value, ...path);
  return Array.isArray(list) ? list : [];
}
