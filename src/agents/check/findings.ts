import type * as z from 'zod';
import { redact } from '../../core/redact.ts';
import { dig } from '../loose-json.ts';

const MAX_EVIDENCE_LENGTH = 400;

export interface Finding {
  readonly rule: string;
  readonly description: string;
  readonly status: 'passed' | 'broken' | 'not_exercised';
  /** What was wrong, or why the rule was not exercised. */
  readonly detail?: string;
  /** The offending bytes, on one line and safe to print. */
  readonly evidence?: string;
}

/** Line ends and whatever a terminal would act on or hide, written as escapes. */
function visible(text: string): string {
  return text.replace(/[\p{Cc}\p{Cf}\u2028\u2029]/gu, (character) => {
    const code = character.codePointAt(0)?.toString(16).padStart(4, '0');
    return { '\n': '\\n', '\r': '\\r', '\t': '\\t' }[character] ?? `\\u${code}`;
  });
}

/** The verdict on each rule. A rule is broken if it ever was, and keeps its first evidence. */
export class Findings<Rule extends string> {
  readonly #descriptions: Readonly<Record<Rule, string>>;
  readonly #verdicts = new Map<Rule, Omit<Finding, 'rule' | 'description'>>();
  readonly #secrets: (string | undefined)[] = [];

  constructor(descriptions: Readonly<Record<Rule, string>>) {
    this.#descriptions = descriptions;
  }

  /** Blanks these wherever the agent repeats them. */
  keepSecret(...secrets: (string | undefined)[]): void {
    this.#secrets.push(...secrets);
  }

  /** Records whether `rule` holds, and gives that back. `focus` is the part of `bytes` that must be shown. */
  expect(rule: Rule, holds: boolean, problem: string, bytes = '', focus?: string): boolean {
    if (this.#verdicts.get(rule)?.status === 'broken') return holds;
    const verdict = holds
      ? ({ status: 'passed' } as const)
      : ({
          status: 'broken',
          detail: this.#printable(problem),
          evidence: this.#printable(bytes, focus) || undefined,
        } as const);
    this.#verdicts.set(rule, verdict);
    return holds;
  }

  /** Records whether `value`, which was read from `bytes`, fits `schema`, and gives it if so. */
  fit<T>(rule: Rule, schema: z.ZodType<T>, value: unknown, bytes: string): T | undefined {
    const { data, error } = schema.safeParse(value);
    const [issue] = error?.issues ?? [];
    const problem = value === undefined ? 'it is missing, or is not JSON' : issue?.message;
    const path = issue?.path ?? [];
    const key = JSON.stringify(path.findLast((step) => typeof step === 'string'));
    const focus = [`${key}:${JSON.stringify(dig(value, ...path))}`, key].find((part) => part && bytes.includes(part));
    this.expect(rule, !error, [path.join('.'), problem].filter(Boolean).join(': '), bytes, focus);
    return data;
  }

  /** Says why `rules` have not been exercised. Any verdict, earlier or later, takes its place. */
  skip(reason: string, ...rules: Rule[]): void {
    const detail = this.#printable(reason);
    for (const rule of rules) {
      if (!this.#verdicts.has(rule)) this.#verdicts.set(rule, { status: 'not_exercised', detail });
    }
  }

  list(): Finding[] {
    return (Object.keys(this.#descriptions) as Rule[]).map((rule) => ({
      rule,
      description: this.#descriptions[rule],
      ...(this.#verdicts.get(rule) ?? { status: 'not_exercised' }),
    }));
  }

  /** A long text keeps what is around `focus`, or else both its ends, as the fault is often a missing end. */
  #printable(bytes: string, focus?: string): string {
    const text = redact(bytes, this.#secrets);
    if (text.length <= MAX_EVIDENCE_LENGTH) return visible(text);
    const half = MAX_EVIDENCE_LENGTH / 2;
    const at = focus ? text.indexOf(focus) : -1;
    if (at < 0) return visible(`${text.slice(0, half)} … ${text.slice(-half)}`);
    return visible(`${at > half ? '… ' : ''}${text.slice(Math.max(0, at - half), at + half)} …`);
  }
}
