import { randomUUID } from 'node:crypto';
import type {
  Artifact,
  Message,
  Task,
  TaskArtifactUpdateEvent,
  TaskState,
  TaskStatus,
  TaskStatusUpdateEvent,
} from '@a2a-js/sdk';
import type { Clock } from '../../core/clock.ts';
import { Emitter } from '../../core/emitter.ts';
import { asVoxpinError } from '../../core/errors.ts';
import type { Leg } from '../serving/hosted-turn.ts';
import { writeCommand } from './commands.ts';

/** A task's history holds its last messages, and the start of each, so that a full table of tasks stays small. */
const MAX_HISTORY_MESSAGES = 8;
const MAX_HISTORY_TEXT = 2048;

/** One turn as an A2A task. It is `input-required` while the agent waits for the results of its commands. */
export class ServedTask {
  readonly id: string;
  readonly contextId: string;
  readonly updates = new Emitter<TaskArtifactUpdateEvent | TaskStatusUpdateEvent>();
  readonly #clock: Clock;
  #status: TaskStatus = { state: 'submitted' };
  #history: Message[] = [];
  /** Only the answer to the latest message: an earlier one holds commands, which a caller might run again. */
  #artifacts: Artifact[] = [];

  constructor(id: string, contextId: string, clock: Clock) {
    this.id = id;
    this.contextId = contextId;
    this.#clock = clock;
  }

  get state(): TaskState {
    return this.#status.state;
  }

  get over(): boolean {
    return !['submitted', 'working', 'input-required'].includes(this.state);
  }

  snapshot(historyLength?: number | null): Task {
    const history = this.#history.slice(Math.max(0, this.#history.length - (historyLength ?? Infinity)));
    const { id, contextId } = this;
    return { kind: 'task', id, contextId, status: this.#status, artifacts: this.#artifacts, history };
  }

  submit(messageId: string, text: string): void {
    const message = this.#message('user', text.slice(0, MAX_HISTORY_TEXT), messageId);
    this.#history = [...this.#history, message].slice(-MAX_HISTORY_MESSAGES);
    this.#artifacts = [];
    this.#setStatus('submitted');
  }

  /** Runs one leg of the turn, and reports it through `updates`. Never rejects. */
  async work(read: (onText: (text: string) => void) => Promise<Leg>): Promise<void> {
    const artifactId = randomUUID();
    const artifactOf = (text: string, metadata?: Artifact['metadata']): Artifact => ({
      artifactId,
      parts: [{ kind: 'text', text }],
      metadata,
    });
    this.#setStatus('working');
    try {
      const leg = await read((text) => this.#publish(artifactOf(text), false));
      const metadata = actionsOf(leg);
      this.#artifacts = [artifactOf(leg.text, metadata)];
      this.#publish(artifactOf('', metadata), true);
      this.settle(leg.paused ? 'input-required' : 'completed');
    } catch (error) {
      const { code, message } = asVoxpinError(error);
      this.settle(code === 'interrupted' ? 'canceled' : 'failed', message);
    }
  }

  /** Does nothing to a task that is over. */
  settle(state: TaskState, reason?: string): void {
    if (this.over) return;
    this.#setStatus(state, reason);
    const { id: taskId, contextId } = this;
    this.updates.emit({ kind: 'status-update', taskId, contextId, status: this.#status, final: true });
  }

  #publish(artifact: Artifact, lastChunk: boolean): void {
    const { id: taskId, contextId } = this;
    this.updates.emit({ kind: 'artifact-update', taskId, contextId, artifact, append: true, lastChunk });
  }

  #setStatus(state: TaskState, reason?: string): void {
    const timestamp = new Date(this.#clock.now()).toISOString();
    this.#status = { state, timestamp, message: reason === undefined ? undefined : this.#message('agent', reason) };
  }

  #message(role: Message['role'], text: string, messageId: string = randomUUID()): Message {
    const { id: taskId, contextId } = this;
    return { kind: 'message', messageId, role, taskId, contextId, parts: [{ kind: 'text', text }] };
  }
}

function actionsOf({ commands, instructions }: Leg): Artifact['metadata'] {
  if (commands.length === 0 && instructions.length === 0) return undefined;
  return { commands: commands.map(writeCommand), instructions: instructions.length > 0 ? instructions : undefined };
}
