import { readFile, stat } from 'node:fs/promises';
import { isAlias, isMap, isNode, isScalar, isSeq, LineCounter, parseDocument, type Document as Yaml } from 'yaml';
import type * as z from 'zod';
import { messageOf, VoxpinError } from '../core/errors.ts';
import { MAX_NESTING } from '../protocol/json-rpc.ts';
import { intended, keyOf, type Path, type Problem, problemsOf, wording } from './problems.ts';
import { syntaxFaults, TOO_DEEP } from './syntax.ts';
import { type Environment, Variables } from './variables.ts';

export const MAX_FILE_BYTES = 1024 * 1024;
const MAX_PROBLEMS_SHOWN = 100;

export interface Format<T> {
  readonly schema: z.ZodType<T>;
  /** Faults between keys. It sees the data even when the schema fails, so that everything is reported at once. */
  crossCheck?(data: unknown): Problem[];
}

/** A YAML or JSON file that fits its format. */
export interface Document<T> {
  readonly value: T;
  /** The environment variables that it refers to. */
  readonly variables: ReadonlySet<string>;
  /** The line of the key at `path`, or of its nearest parent that the file has. */
  lineOf(path: Path): number;
  /** A `bad_file` error with a line for each problem: file, line, key and message. */
  errorFor(problems: readonly Problem[]): VoxpinError;
}

export async function readDocument<T>(file: string, format: Format<T>, environment: Environment): Promise<Document<T>> {
  let text: string;
  try {
    if ((await stat(file)).size > MAX_FILE_BYTES) throw new Error('it is larger than the limit of 1 MB');
    text = new TextDecoder('utf-8', { fatal: true }).decode(await readFile(file));
  } catch (cause) {
    throw new VoxpinError('bad_file', `cannot read ${file}: ${messageOf(cause)}`, { cause });
  }
  return parseText(text, file, format, environment);
}

export function parseText<T>(text: string, file: string, format: Format<T>, environment: Environment): Document<T> {
  const variables = new Variables(environment);
  const lineCounter = new LineCounter();
  const masked = variables.mask(text);
  const yaml = parseDocument(masked, {
    lineCounter,
    merge: true,
    prettyErrors: false,
    stringKeys: true,
    uniqueKeys: false,
  });
  const lineAt = (offset: number): number => lineCounter.linePos(offset).line;
  const lineOf = (path: Path): number => lineAt(locate(yaml, path).offset);
  const errorFor = (problems: readonly Problem[]): VoxpinError =>
    badFile(
      file,
      problems.map(({ path, message }) => [lineOf(path), path.length > 0 ? `${keyOf(path)}: ${message}` : message]),
    );

  const faults = syntaxFaults(yaml, masked);
  if (faults.length > 0)
    throw badFile(
      file,
      faults.map(([offset, message]) => [lineAt(offset), message]),
    );

  const unset: Problem[] = [];
  const root: { data?: unknown } = {};
  try {
    root.data = fill(yaml.toJS(), [], variables, unset);
  } catch (cause) {
    throw badFile(file, [[1, messageOf(cause)]]);
  }
  if (root.data === null) throw badFile(file, [[1, 'the file is empty']]);

  let parsed = format.schema.safeParse(root.data, { error: wording });
  while (parsed.error && parsed.error.issues.filter((issue) => retype(root, issue, yaml)).length > 0) {
    parsed = format.schema.safeParse(root.data, { error: wording });
  }
  const unsetKeys = new Set(unset.map(({ path }) => keyOf(path)));
  const found = [...(parsed.error?.issues.flatMap(problemsOf) ?? []), ...(format.crossCheck?.(root.data) ?? [])];
  const problems = [...unset, ...found.filter(({ path }) => !unsetKeys.has(keyOf(path)))];
  if (!parsed.success || problems.length > 0) throw errorFor(problems);
  return { value: parsed.data, variables: variables.used, lineOf, errorFor };
}

function badFile(file: string, faults: [line: number, message: string][]): VoxpinError {
  const lines = faults.sort(([a], [b]) => a - b).map(([line, message]) => `${file}:${line}: ${message}`);
  const hidden = lines.splice(MAX_PROBLEMS_SHOWN).length;
  return new VoxpinError('bad_file', [...lines, ...(hidden > 0 ? [`${file}: and ${hidden} more`] : [])].join('\n'));
}

/** A copy of the data with its variables filled in. */
function fill(value: unknown, path: Path, variables: Variables, unset: Problem[]): unknown {
  if (path.length > MAX_NESTING) throw new Error(TOO_DEEP);
  if (typeof value === 'string') {
    return variables.fill(value, (name) =>
      unset.push({ path, message: `the environment variable ${name} is not set` }),
    );
  }
  if (Array.isArray(value)) return value.map((item, index) => fill(item, [...path, index], variables, unset));
  if (typeof value !== 'object' || value === null) return value;
  if (Object.hasOwn(value, 'toString')) throw new Error('it holds the reserved key "toString"');
  return Object.fromEntries(
    Object.entries(value).map(([key, item]) => [variables.unmask(key), fill(item, [...path, key], variables, unset)]),
  );
}

/** Replaces a value of the wrong type by what its writer meant, and says whether it did. */
function retype(root: object, issue: z.core.$ZodIssue, yaml: Yaml): boolean {
  const keys = ['data', ...issue.path];
  const key = keys.pop() as PropertyKey;
  const parent = keys.reduce<unknown>((holder, step) => Object(holder)[step], root);
  const value: unknown = Object(parent)[key];
  const { node } = locate(yaml, issue.path);
  const written = typeof value !== 'string' && isScalar(node) ? node.source : undefined;
  const meant = intended(issue, value, written ?? (typeof value === 'object' ? '' : String(value)));
  return meant !== undefined && meant !== value && Reflect.set(Object(parent), key, meant);
}

function locate(yaml: Yaml, path: Path): { node: unknown; offset: number } {
  let node: unknown = yaml.contents;
  let offset = yaml.contents?.range?.[0] ?? 0;
  for (const step of path) {
    const pair = isMap(node) ? node.items.find(({ key }) => isScalar(key) && key.value === step) : undefined;
    const start: unknown = isSeq(node) ? node.items[step as number] : pair?.key;
    if (!isNode(start)) return { node: undefined, offset };
    offset = start.range?.[0] ?? offset;
    node = pair ? pair.value : start;
    if (isAlias(node)) node = node.resolve(yaml);
  }
  return { node, offset };
}
