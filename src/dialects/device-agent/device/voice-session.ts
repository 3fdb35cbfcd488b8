import { BoundedMap } from '../../../core/bounded-map.ts';
import { asVoxpinError, quote, VoxpinError } from '../../../core/errors.ts';
import { parseJson, parseWith } from '../../../transport/json-rpc.ts';
import type { DeviceSession, Sent, SessionParts } from '../../shared/device/channel.ts';
import type { Connection } from '../../shared/device/connection.ts';
import { obeyExtension } from '../../shared/device/extension.ts';
import { addressOf, settingsOf } from '../address.ts';
import { codeIn } from '../messages.ts';
import { audioFrames, fromServer, reasonOf, type ServerMessage, unframe } from '../voice-messages.ts';
import type { MqttSide } from './mqtt-side.ts';
import { connectVoice } from './voice-connection.ts';
import { VoiceReply } from './voice-reply.ts';

const REMEMBERED_TASKS = 64;
const KNOWN_TYPES: readonly unknown[] = fromServer.options.map(({ shape }) => shape.type.value);

/** One connection to the voice socket. A turn's id is its `taskId`. */
export class VoiceSession implements DeviceSession {
  readonly #parts: SessionParts;
  readonly #mqtt: Pick<MqttSide, 'ask'>;
  readonly #connection: Connection;
  readonly #replies = new BoundedMap<string | undefined, VoiceReply>(REMEMBERED_TASKS);
  #sampleRate: number;
  #sessionId: string | undefined;
  /** Whether the server is ours. */
  #extended = false;
  /** The endless utterance in which nothing has been heard yet. */
  #stream: VoiceReply | undefined;
  /** Sound names no task, so it belongs to the one that the server named last. */
  #current: VoiceReply | undefined;
  #asked: VoiceReply | undefined;

  constructor(url: string, mqtt: Pick<MqttSide, 'ask'>, parts: SessionParts) {
    const { profile } = parts;
    this.#parts = parts;
    this.#mqtt = mqtt;
    this.#sampleRate = settingsOf(profile).sampleRate;
    this.#connection = connectVoice(
      { url, profile, address: addressOf(profile), extension: true },
      parts,
      (data, stale) => this.#receive(typeof data === 'string' ? data : unframe(data), stale),
    );
  }

  get unfinished(): string[] {
    const open = [...this.#replies.values()].filter((reply) => reply.known && !reply.over && reply !== this.#stream);
    return open.map(({ turn }) => turn);
  }

  send(message: Sent): void {
    const { turn: taskId } = message;
    if (message.type === 'text') {
      this.#type(taskId, message.text);
    } else if (message.type === 'speech-start') {
      const streams = message.endedBy === 'server';
      this.#asked = this.#begin(taskId, taskId);
      this.#stream = streams ? this.#asked : undefined;
      this.#write({ type: 'listen', mode: streams ? 'auto' : 'manual', taskId });
    } else if (message.type === 'audio' && this.#replies.get(taskId)?.over === false) {
      for (const frame of audioFrames(message.frame.samples)) this.#connection.send(frame);
      if (message.frame.final) this.#write({ type: 'stop', taskId });
    }
  }

  cancel(turn: string): boolean {
    for (const [taskId, reply] of this.#replies) {
      if (reply.turn !== turn || reply.over) continue;
      reply.drop();
      this.#write({ type: 'abort', taskId });
    }
    return true;
  }

  close(): Promise<void> {
    if (this.#connection.greeted) this.#write({ type: 'goodbye', session_id: this.#sessionId });
    return this.#connection.close();
  }

  terminate(): void {
    this.#connection.terminate();
  }

  /** It goes over MQTT. A vendor answers there, in text, and our server here, with sound. */
  #type(turn: string, text: string): void {
    try {
      this.#mqtt.ask(turn, text);
      if (this.#extended) this.#begin(turn, turn);
    } catch (cause) {
      const { code, message } = asVoxpinError(cause);
      this.#parts.bridge.receive({ type: 'failed', turn, code, message });
    }
  }

  #begin(taskId: string | undefined, turn?: string): VoiceReply {
    const reply = new VoiceReply(this.#parts.bridge, this.#sampleRate, turn);
    this.#replies.set(taskId, reply);
    return reply;
  }

  #receive(data: string | Buffer, stale: boolean): void {
    if (typeof data !== 'string') {
      this.#current?.sound(data);
      return;
    }
    const value = parseJson(data);
    const send = (text: string): void => this.#connection.send(text);
    if (obeyExtension(value, stale, { ...this.#parts, send, turnOf: (taskId) => this.#replies.get(taskId)?.turn })) {
      this.#extended = true;
      return;
    }
    const { type } = Object(value);
    if (!KNOWN_TYPES.includes(type)) {
      this.#parts.bridge.refused(
        new VoxpinError('unknown_method', `ignored a voice message of the type ${quote(type)}`),
      );
      return;
    }
    const message = parseWith(fromServer, value, 'bad_message', 'voice message');
    if (message.type === 'hello') this.#greeted(message);
    else if (message.type === 'error') this.#failed(message);
    else this.#answered(message);
  }

  #greeted({ session_id, audio_params }: Extract<ServerMessage, { type: 'hello' }>): void {
    if (this.#connection.greeted) return;
    this.#sessionId = session_id;
    // A vendor's may be the rate of the device's own sound.
    if (this.#extended && audio_params) this.#sampleRate = audio_params.sample_rate;
    this.#connection.markGreeted();
    this.#parts.ready({ images: false, marksEnds: true, frameMs: this.#parts.profile.audio.frameMs });
  }

  #answered(message: Exclude<ServerMessage, { type: 'hello' | 'error' }>): void {
    if (message.type === 'asr' && !message.definite) return;
    const { bridge } = this.#parts;
    const reply = this.#replyTo(message.taskId);
    this.#current = reply;
    if (reply === this.#stream) this.#stream = undefined;
    if (reply.over) return;
    if (message.type === 'asr') {
      bridge.receive({ type: 'transcript', turn: reply.turn, text: message.text });
    } else if (message.type === 'tts_complete') {
      reply.finish();
    } else if (this.#extended) {
      reply.takeFragment(message.text, message.streaming);
    } else {
      bridge.receive({ type: 'pending', turn: reply.turn });
      reply.takeUnknown(message.text, message.streaming);
    }
  }

  #failed(message: Extract<ServerMessage, { type: 'error' }>): void {
    const { code, taskId } = message;
    const reason = this.#connection.redact(reasonOf(message)).slice(0, 1200);
    const named = codeIn(code);
    if (!this.#connection.greeted) {
      this.#connection.refuse(named ?? 'session_refused', reason);
      return;
    }
    const error = new VoxpinError(named ?? (code === 429 ? 'rate_limited' : 'task_failed'), reason);
    // Our server names the task if there is one.
    const reply = taskId !== undefined ? this.#replyTo(taskId) : this.#extended ? undefined : this.#owed;
    if (reply) reply.fail(error);
    else this.#parts.bridge.refused(error);
  }

  /** The reply that a message without a task belongs to. */
  get #owed(): VoiceReply | undefined {
    return [this.#current, this.#asked].find((reply) => reply?.over === false);
  }

  #replyTo(taskId: string | undefined): VoiceReply {
    return (taskId === undefined ? (this.#owed ?? this.#asked) : this.#replies.get(taskId)) ?? this.#begin(taskId);
  }

  #write(message: object): void {
    this.#connection.send(JSON.stringify(message));
  }
}
