import { readFileSync } from 'node:fs';
import { dirname, isAbsolute, resolve } from 'node:path';
import { isScalar, parseDocument } from 'yaml';
import * as z from 'zod';
import { messageOf, VoxpinError } from '../../core/errors.ts';
import { DIALECT_NAMES, DIALECTS, type DialectName } from '../../dialects/index.ts';
import { firmataAddress } from '../../hardware/firmata/address.ts';
import { defaultListenMode } from '../../profile/audio-settings.ts';
import { type Document, type Format, parseText, readDocument } from '../../profile/document.ts';
import { type Path, wording } from '../../profile/problems.ts';
import { isWavPath, profileFormat } from '../../profile/profile.ts';
import { profileSchema } from '../../profile/schema.ts';
import { type Environment, Variables } from '../../profile/variables.ts';
import { type Files, PROFILE_FILE, TLS_KEY_FILE } from '../files.ts';
import type { Part } from '../manifest.ts';
import type { Secrets } from '../secrets.ts';
import { commentedSecrets, literalSecrets } from './literal-secrets.ts';
import { programFiles } from './programs.ts';

/** A profile made ready for another machine. */
export interface BoardProfile {
  /** The profile and the public files that it names. */
  readonly files: Files;
  /** The files on this machine that it is made from. */
  readonly sources: readonly string[];
  /** What it cannot run without. */
  readonly needs: readonly Part[];
  /** Its own, or all of them if a variable chooses. */
  readonly dialects: readonly DialectName[];
  /** Whether its loop would run the default recogniser, whose model is the largest part of an archive. */
  readonly usesSpeechModel: boolean;
  readonly hasFixedClientId: boolean;
  readonly hasMockPins: boolean;
  readonly hasSpeaker: boolean;
  /** Those of its variables that `environment` has, and its TLS key. */
  secrets(environment: Environment): Secrets;
}

/** Stands for a variable's value, which only the board may know. */
const UNKNOWN = '\ue002';
/** systemd gives the service its own copy of the key. Root, running a command by hand, finds it beside the profile. */
const KEY_ON_BOARD = `\${CREDENTIALS_DIRECTORY:-.}/${TLS_KEY_FILE}`;
const PUBLIC_FILES: readonly (readonly [path: Path, name: string])[] = [
  [['tls', 'ca'], 'tls-ca.pem'],
  [['tls', 'cert'], 'tls-cert.pem'],
  [['homeAssistant', 'tls', 'ca'], 'home-assistant-ca.pem'],
  [['device-agent', 'spec'], 'device-spec.json'],
  [['audio', 'mic'], 'microphone.wav'],
];

function everyVariable(value: string): Environment {
  return new Proxy({}, { get: () => value, getOwnPropertyDescriptor: () => ({ value, configurable: true }) });
}

function valueAt(data: unknown, path: Path): unknown {
  return path.reduce((holder, key) => Object(holder)[key], data);
}

function isUnknown(value: unknown): boolean {
  return typeof value === 'string' && value.includes(UNKNOWN);
}

/** The profile's format, less whatever depends on a variable. The installer checks that on the board. */
const knownFormat: Format<unknown> = {
  schema: z.unknown().check(({ value, issues }) => {
    const found = profileFormat.schema.safeParse(value, { error: wording }).error?.issues ?? [];
    issues.push(...(found.filter(({ path }) => !isUnknown(valueAt(value, path))) as z.core.$ZodRawIssue[]));
  }),
  crossCheck: (data) => profileFormat.crossCheck(data).filter(({ path }) => !isUnknown(valueAt(data, path))),
};

export async function readBoardProfile(file: string): Promise<BoardProfile> {
  const document = await readDocument(file, knownFormat, everyVariable(UNKNOWN));
  const text = readFileSync(file, 'utf8');
  parseText(text, file, { schema: z.unknown(), crossCheck: literalSecrets }, everyVariable(''));
  const comments = commentedSecrets(text, file);
  if (comments.length > 0) throw new VoxpinError('bad_file', comments.join('\n'));

  const at = (...path: Path): unknown => valueAt(document.value, path);
  if (firmataAddress(String(at('gpio')))) {
    throw document.errorFor([
      { path: ['gpio'], message: 'the service cannot use Firmata. Use voxpin run for this profile' },
    ]);
  }
  const programs = programFiles(document.value, dirname(file), (value) => !isUnknown(value));
  if (programs.problems.length > 0) throw document.errorFor(programs.problems);
  const files = new Map(programs.files);
  const renamed: [Path, string][] = [];
  for (const [path, name] of PUBLIC_FILES) {
    const content = path[0] !== 'audio' || isWavPath(at(...path)) ? readNamedFile(file, document, path) : undefined;
    if (!content) continue;
    if (content.includes('PRIVATE KEY-----')) {
      throw document.errorFor([
        { path, message: 'holds a private key. Move the key to its own file, and name that in tls.key' },
      ]);
    }
    files.set(name, content);
    renamed.push([path, name]);
  }
  if (at('tls', 'key') !== undefined && !isUnknown(at('tls', 'key'))) renamed.push([['tls', 'key'], KEY_ON_BOARD]);
  // The service cannot write beside its profile, and has a folder of its own for the state.
  const stateFile = String(at('stateFile') ?? '/');
  const dropped: Path[] = isAbsolute(stateFile) || isUnknown(stateFile) ? [] : [['stateFile']];
  files.set(PROFILE_FILE, Buffer.from(withValues(text, [...renamed, ...programs.renamed], dropped)));
  const listen = at('audio', 'listen') ?? defaultListenMode(at('gpio'));
  const dialects = isUnknown(at('dialect')) ? DIALECT_NAMES : [profileSchema.shape.dialect.parse(at('dialect'))];
  const addressKeys = dialects.flatMap((name) => {
    const { addressKey, listensAt } = DIALECTS[name];
    return [addressKey, ...(listensAt ? [name] : [])].find((key) => at(key) !== undefined) ?? [];
  });
  const hasAddress = addressKeys.length > 0;
  const isOwnPlatform = at('agent') !== undefined && addressKeys.some((key) => key !== 'server');

  return {
    files,
    dialects,
    needs: !hasAddress || isOwnPlatform ? ['loop'] : listen === 'wake' || isUnknown(listen) ? ['wake'] : [],
    sources: [file, ...programs.sources, ...renamed.map(([path]) => resolve(dirname(file), String(at(...path))))],
    usesSpeechModel: !['small', 'openai'].includes(String(at('speech', 'recogniser', 'engine'))),
    hasFixedClientId: at('clientId') !== undefined,
    hasMockPins: (at('gpio') ?? 'mock') === 'mock',
    hasSpeaker: (at('audio', 'speaker') ?? 'none') !== 'none',
    secrets: (environment) => ({
      variables: Object.fromEntries(
        [...document.variables].flatMap((name) => (environment[name] === undefined ? [] : [[name, environment[name]]])),
      ),
      tlsKey: readNamedFile(file, document, ['tls', 'key'])?.toString(),
    }),
  };
}

/** A path that holds a variable is the board's own, and no file travels for it. */
function readNamedFile(file: string, document: Document<unknown>, path: Path): Buffer | undefined {
  const name = valueAt(document.value, path);
  if (typeof name !== 'string' || isUnknown(name)) return undefined;
  try {
    return readFileSync(resolve(dirname(file), name));
  } catch (cause) {
    throw document.errorFor([{ path, message: `cannot be read: ${messageOf(cause)}` }]);
  }
}

/** Keeps comments and variables, since people edit this file on the board. */
function withValues(text: string, values: readonly [Path, string][], dropped: readonly Path[]): string {
  if (values.length + dropped.length === 0) return text;
  const variables = new Variables({});
  // With no types but text and null, 0123 is written back as 0123.
  const yaml = parseDocument(variables.mask(text), { schema: 'failsafe', customTags: ['null'] });
  for (const [path, value] of values) {
    // A list of one may be written without its brackets.
    const parent = path.slice(0, -1);
    yaml.setIn(isScalar(yaml.getIn(parent, true)) ? parent : path, variables.mask(value));
  }
  for (const path of dropped) yaml.deleteIn(path);
  return variables.unmask(yaml.toString({ lineWidth: 0 }));
}
