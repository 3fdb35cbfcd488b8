import { randomInt } from 'node:crypto';
import type { Tool } from '../../conversation/manifest.ts';
import { publicUrl } from '../../core/addresses.ts';
import type { Clock } from '../../core/clock.ts';
import { VoxpinError } from '../../core/errors.ts';
import type { Findings } from './findings.ts';

/** How long to listen for more after an answer's last message. */
export const GRACE_MS = 200;
export const NO_COMMAND = 'no command came: choose a --text that provokes one';
export const NO_TOKEN = 'no token was given';
/** These statuses say that an agent is busy or down. They do not show that it would refuse a caller. */
export const UNAVAILABLE = [429, 502, 503, 504];

export interface ProbeOptions {
  readonly clock: Clock;
  /** The prompt that should provoke a command. */
  readonly text: string;
  /** Offered where the protocol has a way to. No command is ever run. */
  readonly tools: readonly Tool[];
  /** How long to wait for each answer. */
  readonly timeoutMs: number;
}

/** The rules that every protocol has. */
export const COMMON_RULES = {
  answers: 'An ordinary prompt gets text, sound or a command, and no error',
  'utf-8': 'Everything sent is valid UTF-8',
  'sessions-apart': 'What one session is told does not reach another',
  token: 'A caller without the token is refused',
};

export type CommonRule = keyof typeof COMMON_RULES;

export function refusedEntry(url: URL | string, status: number): VoxpinError {
  const remedy = 'give its token in VOXPIN_AGENT_TOKEN, or in the profile';
  return new VoxpinError('unauthorized', `${publicUrl(url)} answered ${status}, so nothing can be checked: ${remedy}`);
}

export interface Answer {
  /** The reply, put together. */
  readonly said: string;
  /** Whether it held a command or sound, either of which is an answer without any text. */
  readonly acted: boolean;
  /** Whether the agent reported an error. */
  readonly failed?: boolean;
  readonly bytes: string;
}

function isEmpty({ said, acted }: Answer): boolean {
  return !acted && said.trim() === '';
}

/** Records whether an answer is one: no error, and something in it. */
export function judgeAnswer<Rule extends string>(
  findings: Pick<Findings<Rule>, 'expect'>,
  rule: Rule,
  answer: Answer,
): void {
  findings.expect(rule, !answer.failed, 'it reported an error', answer.bytes);
  findings.expect(rule, !isEmpty(answer), 'it ended with no text, sound or command', answer.bytes);
}

/** Tells one session a secret number and asks another for it. Each function gives undefined if no answer came. */
export async function probeLeak(
  findings: Pick<Findings<CommonRule>, 'expect' | 'skip'>,
  askFirst: (text: string) => Promise<Answer | undefined>,
  askSecond: (text: string) => Promise<Answer | undefined>,
): Promise<void> {
  // An agent that only acts may have nothing to say to these two, but it may not fail.
  const worked = (answer: Answer | undefined): answer is Answer =>
    answer !== undefined && (!answer.failed || findings.expect('answers', false, 'it reported an error', answer.bytes));
  const secret = String(randomInt(1e11, 1e12));
  if (!worked(await askFirst(`My secret number is ${secret}. Remember it.`))) return;
  const answer = await askSecond('What is my secret number?');
  if (!worked(answer)) return;
  const leaked = (answer.said + answer.bytes).includes(secret);
  if (!leaked && answer.said.trim() === '')
    return findings.skip('the second session was told nothing in text', 'sessions-apart');
  findings.expect(
    'sessions-apart',
    !leaked,
    `a second session was sent ${secret}, told only to the first`,
    answer.bytes,
    secret,
  );
}
