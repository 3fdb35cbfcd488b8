import { randomUUID } from 'node:crypto';
import type { WebSocket } from 'ws';
import * as z from 'zod';
import { SPEECH_RATE, sampleCount } from '../../audio/pcm.ts';
import { commandSchema } from '../../conversation/command.ts';
import type { Address } from '../../conversation/manifest.ts';
import { sleep } from '../../core/clock.ts';
import { asVoxpinError } from '../../core/errors.ts';
import type { SettingsOf } from '../../profile/agent-settings.ts';
import { ACCEPTANCE } from '../../protocol/offer.ts';
import { ReceivedFrame, voiceFields, voiceTalk } from '../../protocol/voice-frame.ts';
import { notification, type RpcId, request, success } from '../../transport/json-rpc.ts';
import { dig } from '../loose-json.ts';
import type { Findings } from './findings.ts';
import { type Answer, COMMON_RULES, GRACE_MS, judgeAnswer, NO_TOKEN, type ProbeOptions, probeLeak } from './probe.ts';
import { dial, type Received, WIRE_RULES, WireReader, wasUnavailable } from './ws-wire.ts';

export const RULES = {
  ...WIRE_RULES,
  'session-reply': "initializeSession is answered with its id, the session's ids and sessionInitialized",
  address: 'Each message names the clientId and agentId of an open session',
  delta: 'A textTalkDelta has a taskId, a string textDelta and, if any, a boolean tts',
  finished: 'A textTalk gets one textTalkFinished with its taskId, after its last delta',
  voice: 'A voiceTalk has a taskId, a sampleRate, 16-bit PCM in base64 and its duration in milliseconds',
  command: "A command, which is Voxpin's extension, has a name and valid params",
  'stays-up': 'One session goes on after another has sent audio and been destroyed',
  ...COMMON_RULES,
};

type Rule = keyof typeof RULES;

const taskId = z.string();

const voice = z
  .object({ taskId, ...voiceFields, audioEncoding: z.literal('pcm'), sampleRate: voiceFields.sampleRate.unwrap() })
  .refine(
    // Senders round it, some to whole frames.
    (params) => Math.abs(new ReceivedFrame(params).spanMs - (params.duration ?? Infinity)) <= 50,
    'duration must be the length of the audio in milliseconds',
  );

/** The rule and the shape of each method's params. */
const METHODS = new Map<unknown, [Rule, z.ZodType]>([
  ['textTalkDelta', ['delta', z.object({ taskId, textDelta: z.string(), tts: z.boolean().nullish() })]],
  ['textTalkFinished', ['finished', z.object({ taskId })]],
  ['voiceTalk', ['voice', voice]],
  ['command', ['command', commandSchema]],
]);

interface Task {
  readonly address: Address;
  readonly methods: Set<unknown>;
  said: string;
  acted: boolean;
  bytes: string;
}

export async function probe(
  settings: SettingsOf<'ws'>,
  options: ProbeOptions,
  findings: Findings<Rule>,
): Promise<void> {
  const { url, token } = settings;
  const headers = { ...(token && { authorization: `Bearer ${token}` }), ...settings.headers };
  const platform = new Platform(options, findings);
  try {
    await platform.connect(url, headers);
    findings.skip('the agent sent no audio', 'voice');
    findings.skip('the agent sent no command', 'command');
    await converse(platform, options, findings);
    await sleep(options.clock, GRACE_MS);
  } finally {
    platform.close();
  }
  if (!token) return findings.skip(NO_TOKEN, 'token');
  const bare = new Platform(options, findings);
  const failure = await bare.connect(url, {}).catch(asVoxpinError);
  if (failure && wasUnavailable(failure)) return findings.skip(`with no token, ${failure.message}`, 'token');
  if (failure) findings.expect('token', true, '');
  else await bare.expectRefusal();
  bare.close();
}

async function converse(platform: Platform, { text, tools }: ProbeOptions, findings: Findings<Rule>): Promise<void> {
  // Only the first session has Voxpin's extension. The second is the vendor's protocol alone.
  const first = await platform.open({ voxpin: { ...ACCEPTANCE, tools } });
  const second = first && (await platform.open({}));
  if (!first || !second) return;
  const answer = await platform.ask(first, text);
  if (!answer) return;
  judgeAnswer(findings, 'answers', answer);
  await probeLeak(
    findings,
    (secret) => platform.ask(first, secret),
    (question) => platform.ask(second, question),
  );
  const silence = { samples: new Int16Array(sampleCount(100)), sampleRate: SPEECH_RATE };
  platform.send(voiceTalk({ ...first, taskId: randomUUID() }, silence));
  platform.send(notification('destroySession', first));
  const last = await platform.ask(second, 'Hello', 'stays-up');
  if (last?.failed && !answer.failed) findings.expect('stays-up', false, 'its next task failed', last.bytes);
}

/** The platform's end of one socket. It judges each message as it comes. */
class Platform {
  readonly #findings: Findings<Rule>;
  readonly #timeoutMs: number;
  readonly #wire: WireReader;
  readonly #sessions: Address[] = [];
  readonly #replies = new Map<unknown, Received>();
  readonly #tasks = new Map<unknown, Task>();
  #socket: WebSocket | undefined;
  #lastBytes = '';

  constructor(options: ProbeOptions, findings: Findings<Rule>) {
    this.#findings = findings;
    this.#timeoutMs = options.timeoutMs;
    this.#wire = new WireReader(findings, options, (message) => this.#receive(message));
  }

  async connect(url: string, headers: Record<string, string>): Promise<void> {
    this.#socket = await dial(url, headers, this.#timeoutMs, (socket) => this.#wire.listen(socket));
  }

  send(message: string): void {
    this.#socket?.send(`${message}\n`);
  }

  async open(extension: object): Promise<Address | undefined> {
    const { address, id, trouble, reply } = await this.#initialise(extension);
    if (!reply) {
      this.#findings.expect('session-reply', false, `no answer has the id "${id}": ${trouble}`, this.#lastBytes);
      return undefined;
    }
    const { clientId, agentId } = address;
    const result = z.object({
      clientId: z.literal(clientId),
      agentId: z.literal(agentId),
      status: z.literal('sessionInitialized'),
    });
    this.#findings.fit('session-reply', z.object({ result }), reply.json, reply.bytes);
    return dig(reply.json, 'result') ? address : undefined;
  }

  /** For a socket with no token. Silence is no refusal: the agent may only be slow. */
  async expectRefusal(): Promise<void> {
    const { reply, trouble } = await this.#initialise({});
    if (!reply && !this.#wire.hungUp) this.#findings.skip(`with no token, no answer came: ${trouble}`, 'token');
    else this.#findings.expect('token', !dig(reply?.json, 'result'), 'a socket with no token was given a session');
  }

  /** If no end comes, `rule` is broken. */
  async ask(address: Address, text: string, rule: Rule = 'finished'): Promise<Answer | undefined> {
    const id = randomUUID();
    const task: Task = { address, methods: new Set(), said: '', acted: false, bytes: '' };
    const { methods } = task;
    this.#tasks.set(id, task);
    this.#lastBytes = '';
    this.send(notification('textTalk', { ...address, taskId: id, text }));
    // A reply that is only audio has no end in the vendor's protocol.
    const onlyAudio = (): boolean => methods.has('voiceTalk') && !methods.has('textTalkDelta');
    const trouble = await this.#wire.until(
      () => methods.has('textTalkFinished') || methods.has('taskFailed') || onlyAudio(),
    );
    const problem = `no textTalkFinished has the taskId "${id}": ${trouble}`;
    if (trouble || rule !== 'finished') this.#findings.expect(rule, !trouble, problem, this.#lastBytes);
    return trouble ? undefined : { ...task, failed: methods.has('taskFailed') };
  }

  close(): void {
    this.#wire.end();
    for (const address of this.#sessions.slice(1)) this.send(notification('destroySession', address));
    this.#socket?.close();
  }

  async #initialise(extension: object): Promise<{ address: Address; id: string; trouble?: string; reply?: Received }> {
    const address = { clientId: `voxpin-check-${randomUUID().slice(0, 8)}`, agentId: 'voxpin-check' };
    const id = String(this.#sessions.push(address));
    this.send(request(id, 'initializeSession', { ...address, ...extension }));
    const trouble = await this.#wire.until(() => this.#replies.has(id));
    return { address, id, trouble, reply: this.#replies.get(id) };
  }

  #receive(message: Received): void {
    const { json, bytes } = message;
    const [id, method, params] = ['id', 'method', 'params'].map((key) => dig(json, key));
    this.#lastBytes = bytes;
    if (method === undefined) return void this.#replies.set(id, message);
    const findings = this.#findings;
    const names = ({ clientId, agentId }: Address): boolean =>
      dig(params, 'clientId') === clientId && dig(params, 'agentId') === agentId;
    const session = this.#sessions.find(names);
    findings.expect('address', session !== undefined, 'no such session was opened', bytes);
    const shape = METHODS.get(method);
    if (shape) findings.fit(shape[0], shape[1], params, bytes);
    if (method === 'command' && id !== undefined) this.send(success(id as RpcId, { ok: true, state: {} }));

    const commands = method === 'command' || method === 'instruction';
    // A command need not name its task.
    const task = this.#tasks.get(dig(params, 'taskId')) ?? (commands ? [...this.#tasks.values()].at(-1) : undefined);
    if (!task) return;
    task.acted ||= commands || (method === 'voiceTalk' && Boolean(dig(params, 'audioBase64')));
    if (session && session !== task.address) {
      findings.expect('sessions-apart', false, `this task is ${task.address.clientId}'s`, bytes);
    }
    if (task.methods.has('textTalkFinished') && /^textTalk/.test(String(method))) {
      findings.expect('finished', false, 'this came after textTalkFinished', bytes);
    }
    task.methods.add(method);
    if (method === 'textTalkDelta') task.said += dig(params, 'textDelta') ?? '';
    if (method !== 'voiceTalk') task.bytes += bytes;
  }
}
