import { readFile } from 'node:fs/promises';
import { dirname, isAbsolute, join, posix, resolve, sep } from 'node:path';
import { messageOf, VoxpinError } from '../core/errors.ts';
import { DIALECT_NAMES } from '../dialects/index.ts';
import { readDocument } from '../profile/document.ts';
import type { Environment } from '../profile/variables.ts';
import { filterScenarios } from '../rig/scenario/filter.ts';
import { findScenarioFiles } from '../rig/scenario/find.ts';
import { scenarioSchema } from '../rig/scenario/schema.ts';
import { requireRealParts } from '../rig/targets/real-parts.ts';
import { MODEL_FOLDER } from '../speech/moonshine/layout.ts';
import { type BoardProfile, readBoardProfile } from './archive/board-profile.ts';
import { buildRelease, type Release, type ReleaseOptions } from './archive/release.ts';
import { PROFILE_FILE } from './files.ts';
import { shellWord } from './ssh.ts';
import type { Target } from './targets.ts';

/** What decides whether a board will run a scenario. */
interface Outline {
  readonly name: string;
  /** As the board will name it. */
  readonly file: string;
  readonly hasWires: boolean;
  /** The file that it or `--profile` names. */
  readonly profile: string | undefined;
}

export interface RunChoices {
  readonly wire?: readonly string[];
  readonly mouth?: string;
  readonly filter?: string;
}

/** Where a file of this machine lies in the upload. The tree is kept, so that every relative path holds on the board. */
function placeOf(path: string): string {
  return posix.join('files', ...resolve(path).split(sep));
}

function fromHere(path: string): string {
  return posix.relative(placeOf('.'), placeOf(path));
}

/** Scenarios with all that they name, made ready to run on a board. A file that they name by an absolute path is the board's. */
export class BoardScenarios {
  /** The folder of the upload that stands for this process's own. */
  readonly workdir = placeOf('.');
  /** The files of this machine that are sent. */
  readonly sources: string[] = [];
  /** For `voxpin test`, in `workdir`. */
  readonly args: string[] = [];
  readonly #environment: Environment;
  readonly #files = new Map<string, Buffer>();
  readonly #variables: Record<string, string> = {};
  readonly #profiles = new Map<string, BoardProfile>();
  readonly #outlines: Outline[] = [];
  #speaks = false;

  private constructor(environment: Environment) {
    this.#environment = environment;
  }

  /** Throws `bad_file` for what can be seen to be wrong without the board. `profile` replaces each scenario's own. */
  static async read(
    paths: readonly string[],
    profile: string | undefined,
    environment: Environment,
  ): Promise<BoardScenarios> {
    const scenarios = new BoardScenarios(environment);
    const files = await findScenarioFiles(paths);
    for (const file of files) await scenarios.#addScenario(file, profile);
    if (profile !== undefined) await scenarios.#addProfile(profile);
    scenarios.args.push(
      ...(profile === undefined ? [] : [`--profile=${fromHere(profile)}`]),
      '--',
      ...files.map(fromHere),
    );
    return scenarios;
  }

  /** Throws if the board would refuse one of the chosen scenarios for its profile's mock pins. */
  requireRealParts({ wire, mouth, filter }: RunChoices): void {
    for (const { profile, hasWires } of filterScenarios(this.#outlines, filter)) {
      // A profile that is not sent is the board's own.
      const sent = profile === undefined ? undefined : this.#profiles.get(placeOf(profile));
      if (!sent) continue;
      const hasSound = sent.hasSpeaker || mouth !== undefined;
      requireRealParts({ hasMockPins: sent.hasMockPins, hasWires: hasWires || wire !== undefined, hasSound }, profile);
    }
  }

  /** The same for a board without the service, where a scenario that names no profile gets the default one. */
  requireRealPartsOfDefault({ wire, mouth, filter }: RunChoices): void {
    for (const { profile, file, hasWires } of filterScenarios(this.#outlines, filter)) {
      if (profile !== undefined) continue;
      const use = { hasMockPins: true, hasWires: hasWires || wire !== undefined, hasSound: mouth !== undefined };
      requireRealParts(use, `${file} names no profile, the board has none installed, and the default one`);
    }
  }

  /** The test command, the offline loop and these files. The board's own profile may be in any dialect. */
  async release(target: Target, options: ReleaseOptions): Promise<Release> {
    const needs = {
      files: new Map(),
      dialects: DIALECT_NAMES,
      needs: ['loop', 'test'],
      usesSpeechModel: true,
    } as const;
    const { manifest, files } = await buildRelease(target, needs, { ...options, withLoop: false });
    // The recogniser reads its model, which is over half of the upload, only for speech.
    const code = [...files].filter(([path]) => this.#speaks || !path.startsWith(`${MODEL_FOLDER}/`));
    const lines = Object.entries(this.#variables).map(([name, value]) => `${name}=${shellWord(value)}\n`);
    return { manifest, files: new Map([...code, ...this.#files, ['variables.env', Buffer.from(lines.join(''))]]) };
  }

  async #addScenario(file: string, givenProfile: string | undefined): Promise<void> {
    const { value, variables } = await readDocument(file, { schema: scenarioSchema }, this.#environment);
    const beside = (path: string | undefined): string[] =>
      path === undefined || isAbsolute(path) ? [] : [join(dirname(file), path)];
    for (const name of variables) if (this.#environment[name]) this.#variables[name] = this.#environment[name];
    for (const path of [file, ...value.steps.flatMap((step) => (step.kind === 'wav' ? beside(step.value) : []))])
      await this.#add(path);
    const [ownProfile] = givenProfile === undefined ? beside(value.profile) : [];
    if (ownProfile !== undefined) await this.#addProfile(ownProfile);
    this.#outlines.push({
      name: value.name ?? '',
      file: fromHere(file),
      hasWires: Object.keys(value.wires).length > 0,
      profile: givenProfile ?? ownProfile ?? value.profile,
    });
    this.#speaks ||= value.steps.some(({ kind }) => kind === 'say' || kind === 'wav');
  }

  async #add(path: string): Promise<void> {
    const content = await readFile(path).catch((cause: unknown) => {
      throw new VoxpinError('bad_file', `cannot read ${path}: ${messageOf(cause)}`, { cause });
    });
    this.#files.set(placeOf(path), content);
    this.sources.push(path);
  }

  async #addProfile(path: string): Promise<void> {
    if (this.#profiles.has(placeOf(path))) return;
    const profile = await readBoardProfile(path);
    this.#profiles.set(placeOf(path), profile);
    for (const [name, content] of profile.files) {
      this.#files.set(placeOf(name === PROFILE_FILE ? path : join(dirname(path), name)), content);
    }
    // As in a deploy, an empty variable leaves the board its own value.
    for (const [name, value] of Object.entries(profile.secrets(this.#environment).variables))
      if (value) this.#variables[name] = value;
    this.sources.push(...profile.sources);
  }
}
