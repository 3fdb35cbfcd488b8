import { randomUUID } from 'node:crypto';
import { SPEECH_RATE } from '../../../audio/pcm.ts';
import { VoxpinError } from '../../../core/errors.ts';
import { base64Of } from '../../../protocol/voice-frame.ts';
import { parseJson, parseWith } from '../../../transport/json-rpc.ts';
import type { SessionParts } from '../../shared/device/channel.ts';
import { Connection, type Handshake } from '../../shared/device/connection.ts';
import { type ExtensionParts, obeyExtension } from '../../shared/device/extension.ts';
import { EXTENSION_HEADER } from '../../shared/extension.ts';
import { audioSettingsSchema, type Content, describe, SOCKET_PATH, serverMessageSchema } from '../messages.ts';
import { FRAME_MS } from '../settings.ts';
import { failureIn, LOGIN_ADVICE } from './failures.ts';

const PING_MS = 30_000;
const PCM = { codec: 'pcm', sampleRate: String(SPEECH_RATE) };
/** The longest that the server keeps a context. */
const CONTEXT_MINUTES = 1440;

const HANDSHAKE: Handshake = {
  dialect: 'joyinside',
  greeting: 'SERVER_VOICE_CHAT_UPDATED',
  loginAdvice: LOGIN_ADVICE,
  urlAdvice: `Check the URL: its path is ${SOCKET_PATH}`,
  describe,
};

export interface Entry {
  readonly url: string;
  readonly token: string;
  readonly botId: string;
  readonly sessionId: string;
}

export interface ChatListener {
  /** May throw, which leads to `refused`. */
  content(contentType: string, content: Content, stale: boolean): void;
  /** An error that leaves the socket open. */
  failure(error: VoxpinError, roundId: string | undefined): void;
  turnOf(roundId: string): string | undefined;
}

/** One socket: the exchange of settings, the pings, and the errors that end it. */
export class JoyinsideConnection extends Connection {
  readonly #parts: SessionParts;
  readonly #listener: ChatListener;
  readonly #botId: string;
  readonly #extension: ExtensionParts;

  constructor({ url, token, botId, sessionId }: Entry, parts: SessionParts, listener: ChatListener) {
    const { userId = botId, city } = parts.manifest.context;
    const query = {
      ...{ botId, sessionId, requestId: randomUUID(), uid: userId },
      ...(parts.profile.audio.listen !== 'open' && { needManualCall: 'true' }),
      ...(city && { location: city }),
    };
    super({ url, query, headers: { Authorization: `Bearer ${token}`, [EXTENSION_HEADER]: '1' } }, HANDSHAKE, parts, {
      opened: () => this.#configure(),
      message: (data, stale) => this.#receive(data, stale),
    });
    this.#parts = parts;
    this.#listener = listener;
    this.#botId = botId;
    // A server knows the device by its bot.
    const manifest = { ...parts.manifest, clientId: botId };
    this.#extension = { ...parts, manifest, send: (text) => this.send(text), turnOf: listener.turnOf };
  }

  sendContent(contentType: string, content?: object): void {
    this.send(JSON.stringify({ mid: randomUUID(), contentType, content }));
  }

  /** Spliced together, since nothing in it needs escaping and JSON.stringify would scan all of the audio. */
  sendAudio(samples: Int16Array, index: number): void {
    const head = `{"mid":"${randomUUID()}","contentType":"AUDIO","content":{"audioBase64":"`;
    const tail = `","index":${index}}}`;
    this.send(head + base64Of(samples) + tail, () => ({ name: 'AUDIO', audio: true, text: `${head}…${tail}` }));
  }

  sendEvent(eventType: string, eventData?: object): void {
    this.sendContent('EVENT', { eventType, eventData });
  }

  #configure(): void {
    const { params: kvData } = this.#parts.manifest.context;
    const context = { activityType: 'CLIENT_UPDATE_CHAT_CONTEXT', effectiveTimeMinutes: CONTEXT_MINUTES, kvData };
    if (kvData) this.sendContent('ACTIVITY', context);
    const audio = { binary: false, input: PCM, output: { ...PCM, frameSizeMs: String(FRAME_MS) } };
    this.sendEvent('CLIENT_VOICE_CHAT_UPDATE', { audio });
  }

  #configured({ eventData }: Content): void {
    const { binary, input, output } = parseWith(
      audioSettingsSchema,
      Object(eventData).audio ?? {},
      'bad_message',
      'audio',
    );
    if (binary || [input, output].some(({ codec, sampleRate }) => codec !== 'pcm' || sampleRate !== SPEECH_RATE)) {
      throw new VoxpinError('bad_message', 'it did not agree to 16 kHz PCM as text');
    }
    if (this.greeted) return;
    this.markGreeted();
    this.keepAlive(PING_MS, () => this.sendContent('PING'));
    this.#parts.ready({ images: false, marksEnds: true, frameMs: FRAME_MS });
  }

  #receive(data: string | Buffer, stale: boolean): void {
    if (typeof data !== 'string') throw new VoxpinError('bad_message', 'a binary message came, though none was agreed');
    const value = parseJson(data);
    if (obeyExtension(value, stale, this.#extension)) return;
    const message = parseWith(serverMessageSchema, value, 'bad_message', 'message');
    const { contentType, content, voxpinCode } = message;
    const failure = failureIn(message, this.greeted ? 'server_error' : 'session_refused');
    if (content.eventType === 'REPEAT_CLIENT_SESSION') {
      const cause = `another socket was opened for the bot ${this.#botId}, and JoyInside allows one`;
      this.refuse('client_id_taken', `${cause}. Give each device its own joyinside.botId`);
    } else if (!failure) {
      if (content.eventType === 'SERVER_VOICE_CHAT_UPDATED') this.#configured(content);
      else if (contentType !== 'PONG') this.#listener.content(contentType ?? '', content, stale);
    } else if (!this.greeted || (!voxpinCode && failure.code === 'unauthorized')) {
      this.refuse(failure.code, failure.reason);
    } else {
      const reason = this.redact(voxpinCode ? failure.reason : `the server reports ${failure.reason}`);
      this.#listener.failure(new VoxpinError(failure.code, reason), content.roundId || undefined);
    }
  }
}
