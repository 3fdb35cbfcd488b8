import type { Command } from '../../conversation/command.ts';
import { type ReceivedArtifact, type Result, textOf } from './schema.ts';

/** The states in which more of the answer is still to come. */
const UNDER_WAY = ['submitted', 'working'];

/**
 * A caller's view of one task. An agent may show the same content twice: in updates and then in the whole task, or in each
 * answer for a task that goes on over several messages. The view gives out each piece once.
 */
export class TaskView {
  id: string | undefined;
  contextId: string | undefined;
  state = 'submitted';
  statusText = '';
  /** By artifact id, which may repeat: artifacts that share one are pieces of one text. */
  readonly #texts = new Map<string, string>();
  /** How often each command and instruction has come, by its JSON. */
  readonly #seen = new Map<string, number>();
  #commands: Command[] = [];
  #instructions: unknown[] = [];

  get underWay(): boolean {
    return UNDER_WAY.includes(this.state);
  }

  /** Takes in a result, and gives the text that is new in it. */
  apply(result: Result): string {
    this.id = (result.kind === 'task' ? result.id : result.taskId) ?? this.id;
    this.contextId = result.contextId ?? this.contextId;
    if (result.kind === 'message') {
      this.state = 'completed';
      return textOf(result.parts);
    }
    if (result.kind === 'artifact-update') {
      return result.append ? this.#append(result.artifact) : this.#compare([result.artifact]);
    }
    this.state = result.status.state;
    this.statusText = textOf(result.status.message?.parts);
    return result.kind === 'task' ? this.#compare(result.artifacts ?? []) : '';
  }

  /** What is for the device and has not been taken yet. */
  takeActions(): { commands: Command[]; instructions: unknown[] } {
    return { commands: this.#commands.splice(0), instructions: this.#instructions.splice(0) };
  }

  #append(artifact: ReceivedArtifact): string {
    const text = textOf(artifact.parts);
    this.#texts.set(artifact.artifactId, (this.#texts.get(artifact.artifactId) ?? '') + text);
    this.#collect(artifact, this.#seen);
    return text;
  }

  /** For artifacts that are sent whole, and so may begin with text that came before. */
  #compare(artifacts: readonly ReceivedArtifact[]): string {
    const counts = new Map<string, number>();
    const wholes = new Map<string, string>();
    let fresh = '';
    for (const artifact of artifacts) {
      const text = textOf(artifact.parts);
      const start = wholes.get(artifact.artifactId) ?? '';
      const known = this.#texts.get(artifact.artifactId)?.slice(start.length) ?? '';
      if (!known.startsWith(text)) fresh += text.startsWith(known) ? text.slice(known.length) : text;
      wholes.set(artifact.artifactId, start + text);
      this.#collect(artifact, counts);
    }
    for (const [id, text] of wholes) this.#texts.set(id, text);
    return fresh;
  }

  /**
   * Adds the artifact's actions to `counts`. An action is new once it has been counted more often than it was seen
   * before, so "on, off, on" keeps its last "on".
   */
  #collect({ artifactId, metadata }: ReceivedArtifact, counts: Map<string, number>): void {
    const isNew = (action: unknown): boolean => {
      const key = JSON.stringify([artifactId, action]);
      const before = this.#seen.get(key) ?? 0;
      const count = (counts.get(key) ?? 0) + 1;
      counts.set(key, count);
      this.#seen.set(key, Math.max(before, count));
      return count > before;
    };
    this.#commands.push(...(metadata?.commands?.filter(isNew) ?? []));
    this.#instructions.push(...(metadata?.instructions?.filter(isNew) ?? []));
  }
}
