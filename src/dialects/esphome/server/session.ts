import type { Socket } from 'node:net';
import { INTERRUPTED } from '../../../conversation/abandoned-turns.ts';
import type { Agent, AgentSession, Caller } from '../../../conversation/agent.ts';
import { type Command, type CommandResult, commandSchema, refusalOf } from '../../../conversation/command.ts';
import { type DeviceManifest, idSchema } from '../../../conversation/manifest.ts';
import type { Down } from '../../../conversation/messages.ts';
import type { ServeParts } from '../../../conversation/server.ts';
import { Timer } from '../../../core/clock.ts';
import { asVoxpinError, VoxpinError } from '../../../core/errors.ts';
import { packageVersion } from '../../../core/package-version.ts';
import type { RateLimit } from '../../../core/rate-limit.ts';
import { shorten } from '../../../core/shorten.ts';
import type { PlatformSettings } from '../../../profile/platform-settings.ts';
import type { Profile } from '../../../profile/schema.ts';
import { messageRate } from '../../../transport/message-rate.ts';
import { Requests } from '../../../transport/requests.ts';
import { Connection, GREETING_MS, type Received } from '../connection.ts';
import { VOXPIN } from '../extension.ts';
import { API_VERSION, FEATURE, type Message } from '../messages.ts';
import { COMMAND_MS, EntityTools } from './entity-tools.ts';
import type { Sounds } from './sounds.ts';
import { Turns } from './turns.ts';

const MAX_REFUSAL_LENGTH = 1200;

export interface HubParts extends ServeParts<Profile> {
  readonly agent: Agent;
  readonly settings: PlatformSettings;
  readonly sounds: Sounds;
}

export interface SessionParts extends HubParts {
  /** The device, as an error names it. */
  readonly peer: string;
  /** Where this device can fetch sounds. */
  readonly origin: string;
  /** An agent keeps one session for each device, so this ends any other that has its address. */
  claim?(device: DeviceManifest): void;
  /** Called once. `error` is absent if the hub is stopping. */
  ended(error: VoxpinError | undefined, wasOpen: boolean): void;
}

/** One device's connection, and its session with the agent. */
export class Session implements Caller {
  readonly #parts: SessionParts;
  readonly #connection: Connection;
  readonly #entities: EntityTools;
  readonly #requests: Requests;
  readonly #timer: Timer;
  readonly #rate: RateLimit;
  #info: Message<'DeviceInfoResponse'> | undefined;
  #device: DeviceManifest | undefined;
  #agent: AgentSession | undefined;
  #turns: Turns | undefined;
  /** Whether the device is Voxpin's. */
  #extended = false;
  #commands = 0;
  #ended = false;

  constructor(socket: Socket, parts: SessionParts) {
    const { profile, clock, settings, wire, peer } = parts;
    this.#parts = parts;
    this.#timer = new Timer(clock);
    this.#rate = messageRate(settings.maxMessagesPerS, clock);
    const clientInfo = `Voxpin ${packageVersion()}`;
    const connection: Connection = new Connection(
      socket,
      { ...parts, key: profile.esphome?.key, via: peer, wire: wire && { observed: true, emit: wire } },
      {
        opened: () => connection.send({ type: 'HelloRequest', clientInfo, ...API_VERSION }),
        message: (message, stale) => this.#receive(message, stale),
        closed: (error) => this.end(error),
      },
    );
    this.#connection = connection;
    this.#entities = new EntityTools(clock, (message) => connection.send(message));
    this.#requests = new Requests(clock, (request) =>
      connection.send({ type: 'command', ...JSON.parse(request).params }),
    );
    connection.start();
  }

  emit(message: Down): void {
    if (this.#ended) return;
    if (message.type === 'closed') this.end(new VoxpinError('session_ended', 'the agent ended the session'));
    else if (message.type !== 'instruction') this.#turns?.reply(message);
    else if (!this.#turns?.isAbandoned(message.turn)) {
      this.#instruct(message).catch((error) => this.#report(asVoxpinError(error), message.turn));
    }
  }

  async run(command: Command, turn?: string): Promise<CommandResult> {
    if (this.#ended || this.#turns?.isAbandoned(turn)) return INTERRUPTED;
    const id = ++this.#commands;
    try {
      if (!this.#extended) return await this.#entities.run(command);
      return (await this.#requests.ask(command.name, { id, command, turn }, COMMAND_MS, id)) as CommandResult;
    } catch (cause) {
      return refusalOf(cause);
    }
  }

  /** Without `error`, the hub is stopping. */
  async end(error?: VoxpinError): Promise<void> {
    if (this.#ended) return;
    this.#ended = true;
    if (error && this.#extended && !this.#agent) {
      this.#connection.send({ type: 'refusal', code: error.code, message: shorten(error.message, MAX_REFUSAL_LENGTH) });
    }
    const closed = this.#connection.close();
    this.#timer.clear();
    this.#turns?.close();
    this.#entities.close();
    this.#requests.rejectAll(new VoxpinError('session_ended', "the device's session ended"));
    this.#agent?.close();
    this.#parts.ended(error, this.#agent !== undefined);
    if (this.#agent) this.#reportSession(false);
    await closed;
  }

  #receive(message: Received, stale: boolean): void {
    const cost = 1 + (message.type === 'VoiceAssistantAudio' ? message.data.length / 16_384 : 0);
    if (!this.#rate.admits(cost)) throw new VoxpinError('rate_limited', 'sends more than platform.maxMessagesPerS');
    const { profile, peer } = this.#parts;
    switch (message.type) {
      case 'HelloResponse': {
        const slow = new VoxpinError('session_timeout', `${peer} had no session within ${GREETING_MS / 1000} s`);
        this.#timer.set(GREETING_MS, () => this.end(slow));
        this.#extended = message.serverInfo.startsWith(`${VOXPIN} `);
        // Older firmware answers nothing before it has had a password, even an empty one.
        if (!this.#extended) this.#connection.send({ type: 'AuthenticationRequest' });
        this.#connection.send({ type: 'DeviceInfoRequest' });
        break;
      }
      case 'AuthenticationResponse':
        if (message.invalidPassword)
          throw new VoxpinError('unauthorized', 'wants an API password. Give it a key instead');
        break;
      case 'DeviceInfoResponse':
        this.#info = message;
        this.#connection.send({ type: this.#extended ? 'hello' : 'ListEntitiesRequest' });
        break;
      case 'ListEntitiesDoneResponse': {
        const clientId = idSchema.safeParse(this.#info?.name).data ?? profile.clientId;
        this.#connection.send({ type: 'SubscribeStatesRequest' });
        this.#open({
          clientId,
          agentId: profile.agentId,
          context: { deviceId: this.#info?.mac },
          tools: this.#entities.tools,
        });
        break;
      }
      case 'manifest': {
        const { type, ...device } = message;
        this.#open(device);
        break;
      }
      case 'result':
        this.#requests.settle({ kind: 'result', id: message.id, result: message.result });
        break;
      case 'question':
      case 'VoiceAssistantRequest':
      case 'VoiceAssistantAudio':
        this.#turns?.receive(message, stale);
        break;
      default:
        this.#entities.receive(message);
    }
  }

  #open(device: DeviceManifest): void {
    if (this.#device) return;
    const { agent, claim, profile, origin } = this.#parts;
    const features = this.#info?.voiceFeatures ?? 0;
    this.#device = device;
    claim?.(device);
    this.#turns = new Turns({
      ...this.#parts,
      features,
      timeouts: profile.timeouts,
      send: (message) => this.#connection.send(message),
      toAgent: (message) => this.#agent?.send(message),
      urlOf: ({ path }) => origin + path,
      failed: (turn, error) => this.#report(error, turn),
    });
    const opened = (session: AgentSession): void => {
      if (this.#ended) {
        session.close();
        return;
      }
      this.#agent = session;
      this.#timer.clear();
      if (features & FEATURE.voice)
        this.#connection.send({ type: 'SubscribeVoiceAssistantRequest', subscribe: true, flags: 1 });
      this.#reportSession(true);
    };
    agent.open(device, this).then(opened, (error) => this.end(asVoxpinError(error)));
  }

  /** Other firmware knows no Instructions, but one may be a command. */
  async #instruct({ data, turn }: Extract<Down, { type: 'instruction' }>): Promise<void> {
    if (this.#extended) return this.#connection.send({ type: 'instruction', data, turn });
    const command = commandSchema.safeParse(data).data;
    if (!command)
      throw new VoxpinError('unmatched_instruction', 'the device takes only Instructions of the form {name, params}');
    const result = await this.run(command, turn);
    if (!result.ok) throw new VoxpinError(result.code, result.error);
  }

  #reportSession(open: boolean): void {
    const { clientId, agentId } = this.#device as DeviceManifest;
    this.#parts.events.report({ type: 'session', clientId, agentId, open });
  }

  #report(error: VoxpinError, taskId?: string): void {
    this.#parts.events.reportError(error, { clientId: this.#device?.clientId, taskId });
  }
}
