import { createHash, randomUUID } from 'node:crypto';
import { SPEECH_RATE } from '../../../audio/pcm.ts';
import type { DeviceManifest } from '../../../conversation/manifest.ts';
import { Timer } from '../../../core/clock.ts';
import { STALE_MS } from '../../../core/heartbeat.ts';
import { credentialIn } from '../../../core/secrets.ts';
import type { Profile } from '../../../profile/schema.ts';
import { parseJson, parseWith } from '../../../transport/json-rpc.ts';
import { Connection, type ConnectionParts, type Handshake } from '../../shared/device/connection.ts';
import { EXTENSION_HEADER } from '../../shared/extension.ts';
import { describe, eventSchema, MODEL, type Mode, type Output, SOCKET_PATH, TASK } from '../messages.ts';
import { DEFAULT_REPLY_RATE } from '../settings.ts';
import { type Failure, failureIn, LOGIN_ADVICE } from './failures.ts';

/** The service hangs up when it has sent nothing for 60 s, and it answers each of these. */
const HEARTBEAT_MS = 30_000;

const HANDSHAKE: Handshake = {
  dialect: 'bailian',
  greeting: 'Listening state',
  loginAdvice: LOGIN_ADVICE,
  urlAdvice: `Check the URL: its path is ${SOCKET_PATH}`,
  describe,
};

export interface Task {
  readonly url: string;
  readonly profile: Profile;
  readonly device: Pick<DeviceManifest, 'clientId' | 'context'>;
  /** That of an earlier connection, whose history goes on. */
  readonly dialogId?: string;
}

export interface TaskListener {
  /** These may throw, which leads to `refused`. */
  event(output: Output, stale: boolean): void;
  sound?(bytes: Buffer): void;
  /** An error that leaves the connection open. */
  failure?(failure: Failure): void;
  /** Takes a message of the extension. Without it, the extension is not asked for. */
  extension?(value: unknown, stale: boolean): boolean;
}

export function modeOf({ audio }: Profile): Mode {
  if (audio.listen !== 'open') return 'push2talk';
  return audio.echoCancelled ? 'duplex' : 'tap2talk';
}

/** An id that is too long for its field is replaced by one that follows from it. */
function within(maxLength: number, id: string): string {
  return id.length <= maxLength ? id : createHash('sha256').update(id).digest('hex').slice(0, 32);
}

function startParameters({ profile, device: { clientId, context } }: Task): object {
  const { userId = clientId, deviceId = clientId, clientIp, city, longitude, latitude, params } = context;
  const { voice, sampleRate = DEFAULT_REPLY_RATE } = profile.bailian ?? {};
  return {
    upstream: { type: 'AudioOnly', mode: modeOf(profile), audio_format: 'pcm', sample_rate: SPEECH_RATE },
    downstream: { voice, audio_format: 'pcm', sample_rate: sampleRate, intermediate_text: 'transcript,dialog' },
    client_info: {
      user_id: within(36, userId),
      device: { uuid: within(40, deviceId) },
      network: clientIp && { ip: clientIp },
      location: (city ?? longitude ?? latitude) && { city_name: city, longitude, latitude },
    },
    biz_params: params && { user_defined_params: params },
  };
}

/** One task, from `Start` to `Stop`: the envelope of its messages, its heartbeat, and the errors that end it. */
export class BailianConnection extends Connection {
  readonly #listener: TaskListener;
  readonly #taskId = randomUUID();
  readonly #listeningLimit: Timer;
  #dialogId: string | undefined;

  constructor(task: Task, parts: ConnectionParts, listener: TaskListener) {
    const { token, bailian: { workspaceId, appId } = {} } = task.profile;
    const headers = {
      ...(token && { Authorization: `Bearer ${credentialIn(token)}` }),
      ...(listener.extension && { [EXTENSION_HEADER]: '1' }),
    };
    const input = { directive: 'Start', workspace_id: workspaceId, app_id: appId, dialog_id: task.dialogId };
    super({ url: task.url, headers }, HANDSHAKE, parts, {
      opened: () => this.#write('run-task', { model: MODEL, input, parameters: startParameters(task) }),
      message: (data, stale) => (typeof data === 'string' ? this.#receive(data, stale) : listener.sound?.(data)),
    });
    this.#listener = listener;
    this.#listeningLimit = new Timer(parts.clock);
    this.keepAlive(HEARTBEAT_MS, () => this.direct('HeartBeat'));
  }

  get dialogId(): string | undefined {
    return this.#dialogId;
  }

  direct(directive: string, input?: object, parameters?: object): void {
    const action = directive === 'Stop' ? 'finish-task' : 'continue-task';
    this.#write(action, { input: { directive, dialog_id: this.#dialogId, ...input }, parameters });
  }

  request(text: string, parameters?: object): void {
    this.direct('RequestToRespond', { type: 'prompt', text }, parameters);
  }

  /** Ends the connection unless `stopAwaitingListening` is called in time. */
  awaitListening(): void {
    if (this.#listeningLimit.pending) return;
    const problem = `did not return to Listening within ${STALE_MS / 1000} s`;
    this.#listeningLimit.set(STALE_MS, () => this.fail('timeout', problem));
  }

  stopAwaitingListening(): void {
    this.#listeningLimit.clear();
  }

  override close(): Promise<void> {
    this.#listeningLimit.clear();
    if (this.greeted) this.direct('Stop');
    return super.close();
  }

  override terminate(): void {
    this.#listeningLimit.clear();
    super.terminate();
  }

  #write(action: string, payload: object): void {
    const header = { action, task_id: this.#taskId, streaming: 'duplex' };
    this.send(JSON.stringify({ header, payload: { ...TASK, ...payload } }));
  }

  #receive(text: string, stale: boolean): void {
    const value = parseJson(text);
    if (this.#listener.extension?.(value, stale)) return;
    const message = parseWith(eventSchema, value, 'bad_message', 'message');
    const { output } = message.payload;
    const failure = failureIn(message);
    if (failure) this.#failed(failure);
    else if (output?.event === 'Stopped') this.fail('session_ended', 'ended the dialog', 'orderly');
    else if (output?.event === 'Started') this.#dialogId = output.dialog_id;
    else if (output && output.event !== 'HeartBeat') this.#listener.event(output, stale);
  }

  #failed(failure: Failure): void {
    const { code, reason, fatal } = failure;
    if (this.greeted && !fatal) this.#listener.failure?.({ ...failure, reason: this.redact(reason) });
    else if (this.greeted && code === 'session_ended') this.fail(code, `ended the dialog: ${reason}`, 'orderly');
    else this.refuse(code, reason);
  }
}
