import { randomUUID } from 'node:crypto';
import type { Clock } from '../../core/clock.ts';
import { quote } from '../../core/errors.ts';
import type { MessageInfo, SummaryResult } from './structures.ts';

/** The length of a session's messages as JSON. Past it they are summarised and the older half is dropped. */
const MAX_TRANSCRIPT_LENGTH = 128 * 1024;
/** How many of the latest messages a summary leaves out, unless it is forced. */
const RECENT_MESSAGES = 4;
const QUOTED_REQUESTS = 10;

type NewMessage = Pick<MessageInfo, 'role' | 'contentType' | 'content'> &
  Partial<Pick<MessageInfo, 'toolCallId' | 'metadata'>>;

/** A session's messages, numbered from 1. */
export class Transcript {
  readonly #scope: Pick<MessageInfo, 'sessionId' | 'agentId'>;
  readonly #clock: Clock;
  readonly #messages: MessageInfo[] = [];
  #count = 0;
  #length = 0;
  #summarisedUpTo = 0;

  constructor(scope: Pick<MessageInfo, 'sessionId' | 'agentId'>, clock: Clock) {
    this.#scope = scope;
    this.#clock = clock;
  }

  get messages(): readonly MessageInfo[] {
    return this.#messages;
  }

  add(entry: NewMessage): MessageInfo {
    const message = {
      messageId: `msg_${randomUUID()}`,
      ...this.#scope,
      sequenceNum: ++this.#count,
      toolCallId: '',
      metadata: {},
      ...entry,
      createTime: new Date(this.#clock.now()).toISOString(),
    };
    this.#messages.push(message);
    this.#length += JSON.stringify(message).length;
    return message;
  }

  /** For the start of a turn, where DolphinX makes its own summaries. */
  makeRoom(): void {
    if (this.#length <= MAX_TRANSCRIPT_LENGTH) return;
    this.summarise('auto', true);
    while (this.#length > MAX_TRANSCRIPT_LENGTH / 2) this.#length -= JSON.stringify(this.#messages.shift()).length;
  }

  /** There is no model to write one, so a summary quotes the user's latest requests. */
  summarise(trigger: SummaryResult['trigger'], force: boolean): SummaryResult {
    const fresh = this.#messages
      .filter(({ sequenceNum, contentType }) => sequenceNum > this.#summarisedUpTo && contentType !== 'summary')
      .slice(0, force ? undefined : -RECENT_MESSAGES);
    const last = fresh.at(-1);
    if (!last) {
      const reason = `there are no ${force ? '' : 'old '}messages since the last summary`;
      const { sessionId } = this.#scope;
      return { sessionId, generated: false, reason, trigger, summaryUpToSeqNum: this.#summarisedUpTo };
    }
    this.#summarisedUpTo = last.sequenceNum;
    const requests = this.#messages
      .filter(({ role, sequenceNum }) => role === 'user' && sequenceNum <= last.sequenceNum)
      .slice(-QUOTED_REQUESTS);
    const content = `The user's latest requests: ${requests.map((message) => quote(message.content, 120)).join(', ')}`;
    const metadata = { summaryUpToSeqNum: last.sequenceNum, trigger };
    const message = this.add({ role: 'system', contentType: 'summary', content, metadata });
    return { ...message, ...metadata, generated: true, reason: '' };
  }
}
