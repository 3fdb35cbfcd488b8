import { randomUUID } from 'node:crypto';
import type { IncomingMessage } from 'node:http';
import type { WebSocket } from 'ws';
import { AbandonedTurns } from '../../../conversation/abandoned-turns.ts';
import type { CommandResult } from '../../../conversation/command.ts';
import type { Address, DeviceManifest } from '../../../conversation/manifest.ts';
import { BoundedMap } from '../../../core/bounded-map.ts';
import { VoxpinError } from '../../../core/errors.ts';
import type { WireInput } from '../../../protocol/host/wire.ts';
import { parseJson, parseWith } from '../../../transport/json-rpc.ts';
import type { Call } from '../../shared/server/calls.ts';
import type { Part, Reply } from '../../shared/server/reply.ts';
import type { SessionHost } from '../../shared/server/session.ts';
import { type Formats, VendorSession } from '../../shared/server/vendor-session.ts';
import { addressOf, settingsOf } from '../address.ts';
import type { Prompt } from '../messages.ts';
import { audioFrame, type DeviceMessage, fromDevice, unframe } from '../voice-messages.ts';
import type { DeviceSession, Devices } from './devices.ts';

const FRAME_MS = 100;
const REMEMBERED_TURNS = 64;

/** What a reply answers. */
interface Task {
  readonly taskId?: string;
  /** Present if the answer goes over MQTT, as text. */
  readonly prompt?: Prompt;
}

/** One device's voice socket. Its commands and its typed questions travel over MQTT. */
export class VoiceSession extends VendorSession implements DeviceSession {
  readonly #devices: Devices;
  readonly #tasks = new BoundedMap<string, Task>(REMEMBERED_TURNS);
  /** A typed question comes another way than its `abort`, and may be the later one. */
  readonly #aborted = new AbandonedTurns();
  #device: { readonly address: Address; formats: Formats } | undefined;
  #stopWaiting: (() => void) | undefined;
  #typed: Task = {};
  #spoken: Task = {};
  #listening = false;
  #saidGoodbye = false;
  /** Of the reply that is going out. */
  #text = '';
  /** Whether the reply that is going out over MQTT has been sent as far as it has come. */
  #answered = false;
  /** The reply that the last message on the socket was about. */
  #named: Reply | undefined;

  constructor(socket: WebSocket, request: IncomingMessage, host: SessionHost, devices: Devices) {
    super(socket, request, host, 'hello');
    this.#devices = devices;
  }

  prompt(prompt: Prompt, stale: boolean): void {
    const { taskId } = prompt.metadata;
    if (this.#aborted.has(taskId)) return;
    this.#typed = this.extended && taskId ? { taskId } : { taskId, prompt };
    this.rounds?.type(prompt.prompt, undefined, stale);
  }

  settle(requestId: string, result: CommandResult): void {
    this.calls.settle(({ id }) => id === requestId, result);
  }

  protected receiveJson(value: unknown, stale: boolean): void {
    const message = parseWith(fromDevice, value, 'bad_message', 'voice message');
    if (message.type === 'hello') this.#hello(message);
    else if (!this.#device) throw new VoxpinError('bad_message', `${message.type} came before hello`);
    else if (message.type === 'listen') this.#listen(this.#device, message);
    else if (message.type === 'abort') this.#abort(message.taskId);
    else if (message.type === 'goodbye') {
      this.#saidGoodbye = true;
      this.end();
    } else {
      this.#listening = false;
      this.rounds?.endSpeech(stale);
    }
  }

  protected receiveSound(bytes: Buffer, stale: boolean): void {
    try {
      const payload = unframe(bytes);
      if (typeof payload === 'string') this.receiveJson(parseJson(payload), stale);
      else if (this.#listening) this.rounds?.hear(payload, stale);
    } catch (error) {
      // The question has lost a part, which may be the "not".
      if (!(error instanceof VoxpinError && error.code === 'bad_audio' && this.failQuestion(error))) throw error;
    }
  }

  protected override open(device: DeviceManifest, opened: () => void): void {
    const other = { agentId: this.#device?.address.agentId ?? device.agentId, tools: this.#devices.parts.tools };
    super.open(this.extended ? device : { ...device, ...other }, opened);
  }

  protected override toAgent(message: WireInput): void {
    if (message.type !== 'cancel' && !this.#tasks.has(message.turn))
      this.#tasks.set(message.turn, message.type === 'text' ? this.#typed : this.#spoken);
    super.toAgent(message);
  }

  protected writePart(part: Part, reply: Reply): boolean {
    const task = this.#taskOf(reply);
    const { taskId, prompt } = task;
    if (!reply.started) this.#text = '';
    if (part.type === 'text') this.#text += part.text;
    if (!reply.started || part.type === 'text') this.#answered = false;
    if (part.type === 'call') this.writeCall(part.call, taskId);
    else if (part.type === 'instruction') this.#instruct(part.data, taskId);
    else if (prompt) this.#answer(prompt, part);
    else this.#say(part, reply, task);
    return true;
  }

  protected override writeCall(call: Call, taskId?: string): void {
    if (this.#device) this.#devices.command(this.#device.address, call, taskId);
  }

  /** The device has asked for it, and its protocol has no answer to that. */
  protected cut(): void {}

  protected alert({ code, message }: VoxpinError): void {
    this.#write({ type: 'error', code, message });
  }

  protected override release(): void {
    super.release();
    this.#stopWaiting?.();
    if (this.#device) this.#devices.detach(this.#device.address, this, this.#saidGoodbye);
  }

  #hello({ audio_params, deviceId, productId }: Extract<DeviceMessage, { type: 'hello' }>): void {
    if (this.#device) throw new VoxpinError('bad_message', 'a second hello came');
    const { profile } = this.host;
    const { sampleRate } = settingsOf(profile);
    const address = { clientId: deviceId ?? randomUUID(), agentId: productId ?? addressOf(profile).agentId };
    const formats: Formats = {
      input: { codec: 'pcm', sampleRate: audio_params.sample_rate },
      output: { codec: 'pcm', sampleRate, frameMs: FRAME_MS },
      streams: false,
    };
    const hello = {
      type: 'hello',
      session_id: randomUUID(),
      audio_params: { format: 'pcm', sample_rate: sampleRate, channels: 1 },
    };
    this.#device = { address, formats };
    this.#devices.attach(address, this);
    this.begin({ clientId: address.clientId, context: {} }, formats, () => {
      // After an outage, the device may be back at the broker before the server is.
      this.#stopWaiting = this.#devices.whenUp(() => this.#write(hello));
    });
  }

  #listen(device: { formats: Formats }, { mode, taskId }: Extract<DeviceMessage, { type: 'listen' }>): void {
    const streams = mode === 'auto';
    if (streams !== device.formats.streams) {
      device.formats = { ...device.formats, streams };
      this.configure(device.formats);
    }
    this.#spoken = { taskId };
    this.#listening = true;
    this.rounds?.startSpeech();
  }

  #abort(taskId: string | undefined): void {
    const { rounds } = this;
    if (taskId) this.#aborted.add(taskId);
    const isMeant = (task: Task): boolean => taskId === undefined || task.taskId === taskId;
    const isOpen = (turn: string): boolean => rounds?.has(turn) || rounds?.current?.turn === turn;
    if ([...this.#tasks].some(([turn, task]) => isMeant(task) && isOpen(turn))) rounds?.interrupt();
    if (!isMeant(this.#spoken)) return;
    this.#listening = false;
    rounds?.cancelSpeech();
  }

  #taskOf({ turn, origin, started }: Reply): Task {
    if (origin === 'unasked' && !started) this.#tasks.set(turn, { taskId: randomUUID() });
    return this.#tasks.get(turn) ?? (origin === 'typed' ? this.#typed : this.#spoken);
  }

  #say(part: Part, reply: Reply, { taskId }: Task): void {
    const sendText = (text: string, streaming: boolean): void =>
      this.#write({ type: 'agent_reply', text, streaming, taskId });
    if (part.type === 'transcript') this.#write({ type: 'asr', text: part.text, definite: true, taskId });
    else if (part.type === 'text') sendText(part.text, true);
    else if (part.type === 'text-end') sendText(this.#text, false);
    else if (part.type === 'pending') this.writePending(taskId);
    else if (part.type === 'sound') {
      // Sound names no task, so something that does must come first.
      if (this.#named !== reply) sendText('', true);
      this.write(audioFrame(reply.encoder.encode(part.frame)));
    } else if (part.type === 'end' || part.type === 'failed') {
      if (part.type === 'failed')
        this.#write({ type: 'error', code: part.error.code, message: part.error.message, taskId });
      // The vendor's SDK knows no error, and would wait for ever.
      if (this.#named === reply || reply.origin !== 'unasked') this.#write({ type: 'tts_complete', taskId });
    }
    if (['transcript', 'text', 'text-end', 'sound'].includes(part.type)) this.#named = reply;
  }

  /** Firmware takes each answer for that of its next question, so a text is sent once, at the first sign of its end. */
  #answer(prompt: Prompt, part: Part): void {
    if (this.#answered || !this.#device || !['text-end', 'end', 'failed'].includes(part.type)) return;
    this.#devices.answer(this.#device.address, prompt, this.#text, part.type === 'failed' ? part.error : undefined);
    this.#answered = true;
  }

  #instruct(data: unknown, round: string | undefined): void {
    if (this.extended) this.writeInstruction(data, round);
    else if (this.#device) this.#devices.dropInstruction(this.#device.address);
  }

  #write(message: object): void {
    this.write(JSON.stringify(message));
  }
}
