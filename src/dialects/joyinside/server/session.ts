import { randomUUID } from 'node:crypto';
import type { IncomingMessage } from 'node:http';
import type { WebSocket } from 'ws';
import { idSchema } from '../../../conversation/manifest.ts';
import { asVoxpinError, quote, VoxpinError } from '../../../core/errors.ts';
import type { TaskOutput } from '../../../protocol/host/wire.ts';
import { parseWith } from '../../../transport/json-rpc.ts';
import type { Call } from '../../shared/server/calls.ts';
import type { Part, Reply } from '../../shared/server/reply.ts';
import { targetOf } from '../../shared/server/serve.ts';
import type { SessionHost } from '../../shared/server/session.ts';
import { type Formats, VendorSession } from '../../shared/server/vendor-session.ts';
import { audioSettingsSchema, type DeviceMessage, deviceMessageSchema } from '../messages.ts';
import { Responder } from './responder.ts';

/** The vendor's shortest, for a device that names no length. */
const FRAME_MS = { pcm: 360, opus: 60 };
/** In one message. It is 30 s at the usual length, and bounds the time that one message takes to decode. */
const MAX_PACKETS = 500;
const DEFAULT_SOUND = { aue: 'pcm', bit: 16, channels: 1, sr: '16000' };

type ContentOf<Type> = Extract<DeviceMessage, { contentType: Type; content: unknown }>['content'];

/** Plays JoyInside to one device. */
export class Session extends VendorSession {
  readonly #query: URLSearchParams;
  #audio = audioSettingsSchema.parse({});
  #params: Record<string, unknown> | undefined;
  #begun = false;
  #responder: Responder | undefined;

  constructor(socket: WebSocket, request: IncomingMessage, host: SessionHost) {
    super(socket, request, host, 'CLIENT_VOICE_CHAT_UPDATE');
    this.#query = targetOf(request).query;
    this.#send('EVENT', { roundId: '', eventType: 'CFG_BOT_EVENT', eventData: { tts: DEFAULT_SOUND } });
    // Other firmware need not send any settings.
    if (!this.extended) this.#begin(() => {});
  }

  protected receiveJson(value: unknown, stale: boolean): void {
    const message = parseWith(deviceMessageSchema, value, 'bad_message', 'message');
    if (message.contentType === 'PING') this.#send('PONG', undefined, { mid: message.mid });
    else if (message.contentType === 'TEXT') this.rounds?.type(message.content.input, undefined, stale);
    else if (message.contentType === 'AUDIO') this.#hear(Buffer.from(message.content.audioBase64, 'base64'), stale);
    else if (message.contentType === 'EVENT') this.#event(message.content, stale);
    else this.#activity(message.content);
  }

  protected receiveSound(bytes: Buffer, stale: boolean): void {
    if (this.#audio.input.binary ?? this.#audio.binary) this.#hear(bytes, stale);
    else throw new VoxpinError('bad_message', 'audio binary not support.');
  }

  /** A skill that belongs to no reply needs no round. */
  protected override deliver(message: TaskOutput): void {
    if (this.extended || message.type !== 'instruction' || message.turn !== undefined) super.deliver(message);
    else this.#newResponder('').skill(message.data);
  }

  protected writePart(part: Part, reply: Reply): boolean {
    if (reply.started && !this.#responder) return true;
    this.#responder ??= this.#newResponder(randomUUID());
    const responder = this.#responder;
    if (reply.isSilence) responder.event('EMPTY_CONTENT');
    else {
      if (!reply.started) responder.begin(reply.origin, 'text' in part && part.type !== 'text' ? part.text : '');
      if (part.type === 'text') responder.text(part.text);
      else if (part.type === 'sound') responder.sound(reply.encoder.encode(part.frame), part.spanMs);
      else if (part.type === 'text-end') responder.endText();
      else if (part.type === 'instruction') responder.skill(part.data);
      else if (part.type === 'call') this.#call(part.call, responder);
      else if (part.type === 'pending') this.writePending(responder.id);
      else if (part.type === 'failed') this.#error(part.error, 500, responder.id);
      if (part.type !== 'end' && part.type !== 'failed') return true;
      responder.end(part.type === 'end' ? 'stop' : 'error');
    }
    this.#responder = undefined;
    return true;
  }

  protected cut(): void {
    this.#responder?.event('CALL_AGENT_INTERRUPTED');
    this.#responder = undefined;
  }

  protected alert(error: VoxpinError): void {
    if (error.code === 'client_id_taken') this.#send('EVENT', { eventType: 'REPEAT_CLIENT_SESSION' });
    else this.#error(error, 400);
  }

  get #formats(): Formats {
    const { input, output } = this.#audio;
    const frameMs = output.frameSizeMs ?? FRAME_MS[output.codec];
    return { input, output: { ...output, frameMs }, streams: this.#query.get('needManualCall') !== 'true' };
  }

  #begin(opened: () => void): void {
    const [botId, userId, city] = ['botId', 'uid', 'location'].map((name) => this.#query.get(name) ?? undefined);
    this.#begun = true;
    try {
      const clientId = parseWith(idSchema, botId, 'bad_params', 'botId');
      this.begin(
        { clientId, context: { userId, deviceId: clientId, city, params: this.#params } },
        this.#formats,
        opened,
      );
    } catch (error) {
      this.endWith(asVoxpinError(error));
    }
  }

  /** Opus packets of one size may be joined in a message. */
  #hear(bytes: Buffer, stale: boolean): void {
    const { codec, frameSize } = this.#audio.input;
    const size = (codec === 'opus' && frameSize) || bytes.length;
    if (bytes.length > size * MAX_PACKETS) {
      // If this is the start of a question, the rest of it must not pass for the whole.
      if (!this.rounds?.hearing) this.rounds?.startSpeech();
      this.failQuestion(new VoxpinError('too_large', `a message holds more than ${MAX_PACKETS} Opus packets`));
      return;
    }
    for (let at = 0; at < bytes.length; at += size) this.rounds?.hear(bytes.subarray(at, at + size), stale);
  }

  #event({ eventType, eventData }: ContentOf<'EVENT'>, stale: boolean): void {
    if (eventType === 'CLIENT_AUDIO_FINISH') this.rounds?.endSpeech(stale);
    else if (eventType === 'CLIENT_VOICE_CHAT_UPDATE') this.#update(eventData?.audio ?? {});
    else if (eventType === 'CLIENT_INTERRUPT') {
      if (this.rounds?.hearing) this.rounds.cancelSpeech();
      this.rounds?.interrupt();
      this.rounds?.flush();
    } else throw new VoxpinError('unsupported', `the stand-in does not take the event ${quote(eventType)}`);
  }

  #update(audio: unknown): void {
    this.#audio = parseWith(audioSettingsSchema, audio, 'bad_params', 'eventData.audio');
    const confirm = (): void => this.#send('EVENT', { eventType: 'SERVER_VOICE_CHAT_UPDATED', eventData: { audio } });
    if (this.#begun) {
      this.configure(this.#formats);
      confirm();
    } else this.#begin(confirm);
  }

  #activity({ activityType, kvData }: ContentOf<'ACTIVITY'>): void {
    if (activityType !== 'CLIENT_UPDATE_CHAT_CONTEXT') {
      throw new VoxpinError('unsupported', `the stand-in does not take the activity ${quote(activityType)}`);
    }
    this.#params = kvData ?? undefined;
    this.#send('EVENT', { activityType: 'CLIENT_CHAT_CONTEXT_RECEIVED', activityData: {} });
  }

  /** JoyInside has skills and no commands. To other firmware a command is the skill of that name, with no result. */
  #call(call: Call, responder: Responder): void {
    const { name, params: args } = call.command;
    if (this.extended) this.writeCall(call, responder.id);
    else {
      responder.skill({ intentCode: name, intentClassify: name, args, instructions: [{ action: name, args }] });
      call.settle(undefined);
    }
  }

  #newResponder(id: string): Responder {
    const { binary, output } = this.#audio;
    return new Responder(id, {
      codec: output.codec,
      send: (contentType, content) => this.#send(contentType, content),
      writeBinary: (output.binary ?? binary) ? (bytes) => this.write(bytes) : undefined,
    });
  }

  #error({ code, message }: VoxpinError, status: number, roundId?: string): void {
    this.#send(undefined, { roundId }, { code: status, msg: message, ...(this.extended && { voxpinCode: code }) });
  }

  #send(contentType: string | undefined, content: object | undefined, more?: object): void {
    const envelope = { code: 200, msg: 'success', requestId: this.#query.get('requestId'), mid: null, t: Date.now() };
    this.write(JSON.stringify({ ...envelope, contentType, content, ...more }));
  }
}
