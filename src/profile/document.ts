import { createReadStream } from 'node:fs';
import {
  isAlias,
  isMap,
  isNode,
  isScalar,
  isSeq,
  LineCounter,
  type Pair,
  parseDocument,
  type YAMLMap,
  type Document as Yaml,
} from 'yaml';
import type * as z from 'zod';
import { messageOf, VoxpinError } from '../core/errors.ts';
import { MAX_NESTING } from '../transport/json-rpc.ts';
import { intended, keyOf, type Path, type Problem, problemsOf, wording } from './problems.ts';
import { keepAsWritten } from './scalars.ts';
import { secretsRead } from './secrets.ts';
import { syntaxFaults, TOO_DEEP } from './syntax.ts';
import { type Environment, Variables } from './variables.ts';

export const MAX_FILE_BYTES = 1024 * 1024;
const MAX_PROBLEMS_SHOWN = 100;

export interface Format<T> {
  readonly schema: z.ZodType<T>;
  /** Faults between keys. It sees the data even when the schema fails, so that everything is reported at once. */
  crossCheck?(data: unknown): Problem[];
  /** Whether the variables under a top-level key must be set. By default all must. */
  needs?(key: unknown): boolean;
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
    // A pipe has no size to check, so the read itself is bounded.
    const bytes = Buffer.concat(await createReadStream(file, { end: MAX_FILE_BYTES }).toArray());
    if (bytes.length > MAX_FILE_BYTES) throw new Error('it is larger than the limit of 1 MB');
    text = new TextDecoder('utf-8', { fatal: true }).decode(bytes);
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
      problems.map((problem) => [lineOf(problem.path), describe(problem, yaml)]),
    );

  const faults = syntaxFaults(yaml, masked);
  if (faults.length > 0)
    throw badFile(
      file,
      faults.map(([offset, message]) => [lineAt(offset), message]),
    );

  const numbers = keepAsWritten(yaml);
  const unset: Problem[] = [];
  const root: { data?: unknown } = {};
  try {
    root.data = fill(yaml.toJS(), [], variables, unset);
  } catch (cause) {
    throw badFile(file, [[1, messageOf(cause)]]);
  }
  secretsRead.emit(variables.secrets);
  if (root.data === null) throw badFile(file, [[1, 'the file is empty']]);

  const { parsed, found } = conform(root, format, yaml, numbers);
  const unsetKeys = new Set(unset.map(({ path }) => keyOf(path)));
  const missing = unset.filter(({ path }) => format.needs?.(path[0]) ?? true);
  const problems = [...missing, ...found.filter(({ path }) => !unsetKeys.has(keyOf(path)))];
  if (!parsed.success || problems.length > 0) throw errorFor(problems);
  return { value: parsed.data, variables: variables.used, lineOf, errorFor };
}

/** A key with no colon after it is not shown, since it may be the rest of a password that holds a comma. */
function describe({ path, message }: Problem, yaml: Yaml): string {
  if (locate(yaml, path).node === null && !/[\s:：=]/.test(String(path.at(-1)))) {
    return describe(
      { path: path.slice(0, -1), message: 'has a key with no value. A value with a comma needs quotes' },
      yaml,
    );
  }
  return path.length > 0 ? `${keyOf(path)}: ${message}` : message;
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

/** Checks the data, and replaces each value of the wrong type by what its writer meant until no more can be. */
function conform<T>(
  root: { data?: unknown },
  { schema, crossCheck }: Format<T>,
  yaml: Yaml,
  numbers: ReadonlyMap<unknown, number>,
): { parsed: z.ZodSafeParseResult<T>; found: Problem[] } {
  const replace = (path: Path, meaning: (value: unknown) => unknown): boolean => {
    const keys = ['data', ...path];
    const key = keys.pop() as PropertyKey;
    const parent = Object(keys.reduce<unknown>((holder, step) => Object(holder)[step], root));
    const meant = meaning(parent[key]);
    return meant !== undefined && meant !== parent[key] && Reflect.set(parent, key, meant);
  };
  const retype = (issue: z.core.$ZodIssue): boolean =>
    replace(issue.path, (value) => {
      const { node } = locate(yaml, issue.path);
      const written = typeof value !== 'string' && isScalar(node) ? node.source : undefined;
      return intended(issue, value, written ?? (typeof value === 'object' ? '' : String(value)));
    });
  // As in `maxOnMs: 5e3` or `to: 1.0`. Each is tried once, since a key that takes text would turn it back.
  const tried = new Set<string>();
  const asNumber = ({ path }: Problem): boolean =>
    tried.size < tried.add(path.join('.')).size && replace(path, (value) => numbers.get(value));

  for (;;) {
    const parsed = schema.safeParse(root.data, { error: wording });
    const issues = parsed.error?.issues ?? [];
    if (issues.filter(retype).length > 0) continue;
    const found = [...issues.flatMap(problemsOf), ...(crossCheck?.(root.data) ?? [])];
    if (found.filter(asNumber).length === 0) return { parsed, found };
  }
}

/** Each problem looks up its key, and a large map may have a problem at every key. */
const pairsByKey = new WeakMap<YAMLMap, Map<unknown, Pair>>();

function pairIn(map: YAMLMap, key: PropertyKey): Pair | undefined {
  const pairs = pairsByKey.get(map) ?? new Map(map.items.map((pair) => [Object(pair.key).value, pair]));
  pairsByKey.set(map, pairs);
  return pairs.get(key);
}

function locate(yaml: Yaml, path: Path): { node: unknown; offset: number } {
  let node: unknown = yaml.contents;
  let offset = yaml.contents?.range?.[0] ?? 0;
  for (const step of path) {
    const pair = isMap(node) ? pairIn(node, step) : undefined;
    const start: unknown = isSeq(node) ? node.items[step as number] : pair?.key;
    if (!isNode(start)) return { node: undefined, offset };
    offset = start.range?.[0] ?? offset;
    node = pair ? pair.value : start;
    if (isAlias(node)) node = node.resolve(yaml);
  }
  return { node, offset };
}
