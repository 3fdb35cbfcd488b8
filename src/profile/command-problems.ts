import { parameterReader, refuseUnknown } from '../conversation/parameters.ts';
import { messageOf } from '../core/errors.ts';
import { isReference } from '../core/json-path.ts';
import { suggest } from '../core/suggest.ts';
import { rangeOf, readForMs, readSetting } from './actuator-values.ts';
import { type CommandSpec, inputSchemaOf, targetsOf, valueTargetOf } from './command-schema.ts';
import type { ActuatorSpec } from './hardware-schema.ts';
import { clashAmong, type Interlocks } from './interlocks.ts';
import type { Path, Problem } from './problems.ts';

/** Every output by name. One whose spec is undefined is broken, or comes from code. */
type Outputs = ReadonlyMap<string, ActuatorSpec | undefined>;
type Commands = Readonly<Record<string, CommandSpec | undefined>>;

/** A button, a rule or a trigger that runs a command. */
export interface Call {
  readonly path: Path;
  readonly run: string;
  readonly with: Readonly<Record<string, unknown>>;
}

const ONLY_WITH = { set: ['to', 'forMs'], program: ['cwd', 'env', 'files', 'parameters', 'timeoutMs'] } as const;
/** On another type such a rule would check nothing. */
const RULE_TYPES = { minimum: 'number', maximum: 'number', maxLength: 'string', pattern: 'string' };

function* attempt(path: Path, read: () => unknown): Generator<Problem> {
  try {
    read();
  } catch (error) {
    yield { path, message: messageOf(error) };
  }
}

export function* setting(path: Path, name: string, spec: ActuatorSpec | undefined, value: unknown): Generator<Problem> {
  if (spec && value !== undefined) yield* attempt(path, () => readSetting(name, rangeOf(spec), value));
}

export function* commandProblems(commands: Commands, outputs: Outputs, interlocks: Interlocks): Generator<Problem> {
  for (const [name, command] of Object.entries(commands)) {
    const path = ['commands', name];
    if (!command) continue;
    if ((command.set === undefined) === (command.program === undefined)) {
      yield { path, message: 'needs either set or program' };
      continue;
    }
    const other = command.program ? 'set' : 'program';
    for (const key of ONLY_WITH[other]) {
      if (command[key] !== undefined) yield { path: [...path, key], message: `goes only with ${other}` };
    }
    yield* command.program ? parameterProblems(path, command) : targetProblems(path, command, outputs, interlocks);
  }
}

function* targetProblems(
  path: Path,
  command: CommandSpec,
  outputs: Outputs,
  interlocks: Interlocks,
): Generator<Problem> {
  const targets = targetsOf(command);
  const isOne = typeof command.set === 'string';
  if (targets.length === 0) yield { path: [...path, 'set'], message: 'is empty' };
  if (!isOne && command.to !== undefined)
    yield { path: [...path, 'to'], message: 'goes only with one actuator in set' };
  if (valueTargetOf(command) !== undefined && command.phrases.length > 0) {
    yield { path: [...path, 'to'], message: 'is required, since a phrase carries no value' };
  }
  const on: string[] = [];
  for (const [name, value] of targets) {
    const spec = outputs.get(name);
    const at = (key: string): Path => [...path, ...(isOne ? [key] : ['set', name])];
    if (!outputs.has(name)) {
      yield { path: at('set'), message: `no actuator is named "${name}"; ${suggest(name, [...outputs.keys()])}` };
    }
    if (!spec || value === undefined) continue;
    yield* attempt(at('to'), () => {
      const read = readSetting(name, rangeOf(spec), value);
      if (read && read !== 'toggle') on.push(name);
    });
  }
  const clash = clashAmong(interlocks, on);
  if (clash) yield { path: [...path, 'set'], message: `turns on ${clash.join(' and ')}, which are interlocked` };
}

function* parameterProblems(path: Path, command: CommandSpec): Generator<Problem> {
  const names = new Set<string>();
  for (const [name, parameter] of Object.entries(command.parameters ?? {})) {
    const at = [...path, 'parameters', name];
    if (names.size === names.add(name.toUpperCase()).size)
      yield { path: at, message: 'differs from another only in case' };
    if (parameter.default === undefined && command.phrases.length > 0) {
      yield { path: at, message: 'needs a default, since a phrase carries no value' };
    }
    const kind = parameter.type === 'integer' ? 'number' : parameter.type;
    for (const [key, needed] of Object.entries(RULE_TYPES)) {
      if (key in parameter && kind !== needed) yield { path: [...at, key], message: `goes only with type: ${needed}` };
    }
    if (parameter.enum?.some((value) => typeof value !== kind)) {
      yield { path: [...at, 'enum'], message: `has a value that is not of the type ${parameter.type}` };
    }
    yield* attempt(at, () => parameterReader({ type: 'object', properties: { [name]: parameter } })({}));
  }
}

/** `added` names the commands that code supplies. */
export function* callProblems(
  calls: readonly Call[],
  commands: Commands,
  outputs: Outputs,
  added: readonly string[],
): Generator<Problem> {
  /** Each command, with the actuator that its parameter `value` is for. */
  const targets = new Map<string, string | undefined>(['get_state', ...added].map((name) => [name, undefined]));
  for (const name of outputs.keys()) if (!added.includes(`set_${name}`)) targets.set(`set_${name}`, name);
  for (const [name, command] of Object.entries(commands)) {
    if (targets.has(name)) yield { path: ['commands', name], message: 'a command has this name already' };
    targets.set(name, valueTargetOf(command));
  }

  for (const { path, run, with: params } of calls) {
    if (!targets.has(run)) {
      yield { path: [...path, 'run'], message: `no command is named "${run}"; ${suggest(run, [...targets.keys()])}` };
    }
    const isLiteral = (given: unknown): boolean => !(path[0] === 'instructions' && isReference(given));
    const command = Object.hasOwn(commands, run) ? commands[run] : undefined;
    const hasFixedParameters = command?.program !== undefined || typeof command?.set === 'object';
    if (command && hasFixedParameters && Object.values(params).every(isLiteral)) {
      yield* attempt([...path, 'with'], () => parameterReader(inputSchemaOf(command))(params));
    }
    const target = targets.get(run);
    // A trigger fires with nobody there to see a refusal. Profiles of 0.1.0 may have such keys on buttons and rules.
    if (path[0] === 'triggers' && !hasFixedParameters && (command || target !== undefined)) {
      const known = target === undefined ? [] : command ? ['value'] : ['value', 'forMs'];
      yield* attempt([...path, 'with'], () => refuseUnknown(params, known));
    }
    const { value, forMs } = params;
    if (target === undefined) continue;
    if (isLiteral(forMs)) yield* attempt([...path, 'with', 'forMs'], () => readForMs(forMs));
    if (!isLiteral(value)) continue;
    if (value === undefined) yield { path: [...path, 'with', 'value'], message: `is required by ${run}` };
    yield* setting([...path, 'with', 'value'], target, outputs.get(target), value);
  }
}
