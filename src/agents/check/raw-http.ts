import { isUtf8 } from 'node:buffer';
import { type Clock, Timer } from '../../core/clock.ts';
import { asVoxpinError } from '../../core/errors.ts';
import { HttpClient, type HttpRequest } from '../../core/http.ts';
import { MAX_MESSAGE_BYTES } from '../../transport/json-rpc.ts';
import { jsonOf } from '../loose-json.ts';
import type { Findings } from './findings.ts';
import { type CommonRule, GRACE_MS, NO_TOKEN, type ProbeOptions, refusedEntry, UNAVAILABLE } from './probe.ts';

/** A response as it came. */
export interface Raw {
  readonly status: number;
  readonly isEventStream: boolean;
  /** The status and the content type. */
  readonly head: string;
  readonly text: string;
  /** Why the body did not end well, if it did not. */
  readonly trouble?: string;
}

/** What stands between two blank lines of an event stream. */
export interface Block {
  readonly bytes: string;
  readonly id?: string;
  readonly event?: string;
  readonly data: string;
  readonly json: unknown;
}

export interface RawRequest extends Omit<HttpRequest, 'signal'> {
  /** Matches the start of a stream's last event, so that a stream which is left open is not waited for. */
  readonly last?: RegExp;
}

export const STREAM_RULE = { 'event-framing': 'Each event is a block of field lines that ends in a blank line' };

type Sink = Pick<Findings<CommonRule | keyof typeof STREAM_RULE>, 'expect' | 'skip'>;

/** Requests whose responses are kept whole and uninterpreted. */
export class RawHttp {
  readonly client: HttpClient;
  readonly #findings: Sink;
  readonly #clock: Clock;
  #reached = false;

  constructor(findings: Sink, { clock, timeoutMs }: ProbeOptions, secrets: (string | undefined)[] = []) {
    const limits = { firstByteMs: timeoutMs, silenceMs: timeoutMs, totalMs: timeoutMs, maxBytes: MAX_MESSAGE_BYTES };
    this.client = new HttpClient(clock, { limits, secrets });
    this.#findings = findings;
    this.#clock = clock;
  }

  /** Rejects only if the very first request gets no response: the agent is unreachable. Later ones give the status 0. */
  async send(url: URL, { last, ...request }: RawRequest = {}): Promise<Raw> {
    const stop = new AbortController();
    const grace = new Timer(this.#clock);
    const chunks: Buffer[] = [];
    let start = { status: 0, isEventStream: false, head: 'no response' };
    let trouble: string | undefined;
    try {
      const response = await this.client.exchange(url, { ...request, signal: stop.signal });
      this.#reached = true;
      const { status, isEventStream, headers } = response;
      start = { status, isEventStream, head: `${status} with ${headers['content-type'] ?? 'no content type'}` };
      let seen = '';
      for await (const chunk of response.chunks()) {
        chunks.push(chunk);
        seen = seen.slice(-64) + chunk.toString('latin1');
        if (grace.pending || last?.test(seen)) grace.set(GRACE_MS, () => stop.abort());
      }
    } catch (error) {
      if (!this.#reached) throw error;
      if (!stop.signal.aborted) trouble = asVoxpinError(error).message;
    } finally {
      grace.clear();
    }
    const bytes = Buffer.concat(chunks);
    const text = new TextDecoder().decode(bytes);
    if (!trouble)
      this.#findings.expect('utf-8', isUtf8(bytes), 'the bytes shown as \ufffd are not UTF-8', text, '\ufffd');
    return { ...start, text, trouble };
  }

  /** For the first request with credentials. Nothing can be checked if they are refused, so that rejects. */
  async enter(url: URL, request: RawRequest): Promise<Raw> {
    const raw = await this.send(url, request);
    if (raw.status === 401 || raw.status === 403) throw refusedEntry(url, raw.status);
    return raw;
  }

  /** The events of a stream. Badly framed ones are still read, so that one fault breaks one rule. */
  blocks({ text, trouble }: Raw): Block[] {
    const pieces = text.match(/[^\r\n][\s\S]*?(?:(?:\r\n|\r(?!\n)|\n){2}|$)/g) ?? [];
    return pieces.flatMap((bytes) => {
      const ended = /(\r\n|\r(?!\n)|\n){2}$/.test(bytes);
      if (!ended && trouble) return [];
      const holds = (condition: boolean, problem: string): boolean =>
        this.#findings.expect('event-framing', condition, problem, bytes);
      const whole = readBlock(bytes);
      const lineByLine = bytes
        .replace(/^data:.*/gm, '$&\0')
        .split('\0')
        .flatMap(readBlock);
      const merged = whole[0]?.json === undefined && lineByLine.filter(({ json }) => json !== undefined).length > 1;
      holds(!merged, 'no blank line stands between these events');
      holds(!/^(?!(id|event|data|retry|):)./m.test(bytes), 'a line starts with none of id:, event: and data:');
      holds(ended, 'no blank line follows the last event');
      return merged ? lineByLine : whole;
    });
  }

  /** Repeats a request without its credentials. `refused` knows the protocol's own ways to refuse. */
  async probeToken(hasToken: boolean, url: URL, request: RawRequest, refused?: (raw: Raw) => boolean): Promise<void> {
    if (!hasToken) return this.#findings.skip(NO_TOKEN, 'token');
    const raw = await this.send(url, request);
    const unserved = raw.status < 200 || raw.status >= 300 || refused?.(raw) === true;
    const unclear = UNAVAILABLE.includes(raw.status) || (raw.status < 300 && raw.trouble !== undefined);
    if (unserved && unclear) return this.#findings.skip(`with no token, ${outcomeOf(raw)}`, 'token');
    this.#findings.expect('token', unserved, `it answered ${raw.head} to a request with no token`, raw.text);
  }

  close(): void {
    this.client.close();
  }
}

/** None for a block that holds only comments. */
function readBlock(bytes: string): Block[] {
  const values = (field: string): string[] =>
    Array.from(bytes.matchAll(new RegExp(`^${field}: ?([^\\r\\n]*)`, 'gm')), ([, value = '']) => value);
  const [[id], [event], lines] = [values('id'), values('event'), values('data')];
  const data = lines.join('\n');
  return event === undefined && lines.length === 0 ? [] : [{ bytes, id, event, data, json: jsonOf(data) }];
}

/** What came in place of a good response, in words. */
export function outcomeOf({ head, trouble }: Raw): string {
  return trouble ?? `it answered ${head}`;
}
