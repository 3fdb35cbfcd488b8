import { randomUUID } from 'node:crypto';
import { A2AError } from '@a2a-js/sdk/server';
import { BoundedMap } from '../../core/bounded-map.ts';
import { unpackOffer } from '../carried-offer.ts';
import type { Serving } from '../serving/endpoint.ts';
import { HostedSession } from '../serving/hosted-session.ts';
import type { Leg, LegReader } from '../serving/hosted-turn.ts';
import { MAX_SESSIONS, SessionTable } from '../serving/session-table.ts';
import { readResults } from './commands.ts';
import { type ReceivedMessage, textOf } from './schema.ts';
import { ServedTask } from './served-task.ts';

const CONTENT_TYPE_NOT_SUPPORTED = -32005;
const NOTHING: Leg = { text: '', commands: [], instructions: [], paused: false };

interface Context {
  readonly session: HostedSession;
  latest?: ServedTask;
  close(): void;
}

/** A message that has been accepted. The work waits for `start`, so that the caller can listen to the task first. */
interface Accepted {
  readonly task: ServedTask;
  start(signal: AbortSignal): Promise<void>;
}

/** The server's contexts and tasks. A context is a session of the agent, and has one task under way at most. */
export class TaskStore {
  readonly #serving: Serving;
  readonly #contexts: SessionTable<Context>;
  readonly #tasks = new BoundedMap<string, ServedTask>(MAX_SESSIONS);

  constructor(serving: Serving) {
    this.#serving = serving;
    this.#contexts = new SessionTable(serving.clock);
  }

  accept(message: ReceivedMessage): Accepted {
    const text = textOf(message.parts);
    const results = readResults(message.metadata?.commandResults ?? []);
    if (results.size === 0) requireText(message);
    const named = this.#continued(message);
    const contextId = named?.contextId ?? message.contextId ?? randomUUID();
    const context = this.#contexts.get(contextId) ?? this.#contexts.add(contextId, this.#open(message));
    const { session, latest } = context;
    const resumes = session.awaited.some((id) => results.has(id));
    // Results that nothing waits for, such as a repeat, are acknowledged and leave the turn under way alone.
    const acknowledges = !resumes && results.size > 0 && !text;
    if (acknowledges && named) throw A2AError.invalidParams(`task ${named.id} waits for none of these results`);

    const task =
      (resumes ? latest : named) ?? new ServedTask(message.taskId ?? randomUUID(), contextId, this.#serving.clock);
    if (!acknowledges) {
      if (latest !== task) latest?.settle('canceled', 'a newer message took the place of this task');
      context.latest = task;
    }
    this.#tasks.set(task.id, task);
    task.submit(message.messageId, text);

    const read = async (reader: LegReader): Promise<Leg> => {
      if (resumes) return session.resume(results, reader);
      return acknowledges ? NOTHING : session.ask({ text, images: message.metadata?.images ?? [] }, reader);
    };
    return { task, start: (signal) => task.work((onText) => read({ signal, onText })) };
  }

  find(id: string): ServedTask {
    const task = this.#tasks.get(id);
    if (!task) throw A2AError.taskNotFound(id);
    return task;
  }

  cancel(id: string): ServedTask {
    const task = this.find(id);
    if (task.over) throw A2AError.taskNotCancelable(id);
    task.settle('canceled');
    this.#contexts.get(task.contextId)?.session.cancel('the task was cancelled');
    return task;
  }

  close(): void {
    this.#contexts.close();
  }

  /** The task that a message goes on with. In A2A 0.2.5 an id that is not known is the caller's name for a new task. */
  #continued({ taskId }: ReceivedMessage): ServedTask | undefined {
    const task = this.#tasks.get(taskId ?? '');
    if (!task || task.state === 'input-required') return task;
    throw A2AError.invalidRequest(`task ${taskId} is ${task.state} and takes no message: send only its contextId`);
  }

  /** Only a caller that announces its tools is known to bring results back, so only for it does a task wait. */
  #open({ metadata }: ReceivedMessage): Context {
    const { offer, params } = unpackOffer(metadata?.userDefinedParams);
    const info = {
      clientId: metadata?.device?.deviceId ?? 'anonymous',
      agentId: 'bailian',
      tools: offer?.tools ?? this.#serving.tools,
      context: { ...metadata?.user, ...metadata?.device, ...metadata?.location, ...offer?.context, params },
    };
    const session = new HostedSession(this.#serving, info, { awaitsResults: offer !== undefined });
    return { session, close: () => session.close() };
  }
}

function requireText({ parts }: ReceivedMessage): void {
  if (parts.length === 0) throw A2AError.invalidParams('message.parts is empty');
  if (parts.every(({ text }) => typeof text !== 'string')) {
    throw new A2AError(CONTENT_TYPE_NOT_SUPPORTED, 'this agent takes text parts only');
  }
}
