import { WebSocket } from 'ws';
import type { Agent, AgentSession, Caller } from '../../conversation/agent.ts';
import type { DeviceManifest } from '../../conversation/manifest.ts';
import { publicUrl } from '../../core/addresses.ts';
import { backoffMs } from '../../core/backoff.ts';
import { type Clock, Timer } from '../../core/clock.ts';
import { asVoxpinError, messageOf, quote, VoxpinError } from '../../core/errors.ts';
import type { Events } from '../../core/events.ts';
import { webSocketProxy } from '../../core/proxy-connection.ts';
import { RateLimit } from '../../core/rate-limit.ts';
import { redact } from '../../core/redact.ts';
import { secretsOf } from '../../core/secrets.ts';
import { parseAddress, type RpcCall, sessionKey, spoiledTask } from '../../protocol/host/wire.ts';
import { parseCall } from '../../protocol/messages.ts';
import { failure } from '../../transport/json-rpc.ts';
import { type AgentConnection, RemoteSession } from './remote-session.ts';
import { RpcSocket, SOCKET_OPTIONS } from './rpc-socket.ts';

const HANDSHAKE_MS = 5000;
const FIRST_RETRY_MS = 100;
const MAX_RETRY_MS = 1000;

interface WsAgentSettings {
  readonly url: string;
  /** Sent with the upgrade request. */
  readonly headers?: Readonly<Record<string, string>>;
}

/**
 * An agent behind the `ws` protocol. All sessions share one socket, which opens with the first and is kept up while
 * there is any. `events` hears of the agent's faults that belong to no task.
 */
export function createWsAgent(settings: WsAgentSettings, clock: Clock, events?: Events): Agent {
  return new WsAgent(settings, clock, events);
}

class WsAgent implements Agent {
  readonly hears = true;
  readonly #settings: WsAgentSettings;
  readonly #events: Events | undefined;
  readonly #connection: AgentConnection;
  readonly #retry: Timer;
  /** Keeps the log short when an agent sends nothing but faults. */
  readonly #reports: RateLimit;
  readonly #sessions = new Map<string, RemoteSession>();
  #rpcSocket: RpcSocket | undefined;
  /** Settles when the socket opens or the attempt fails. */
  #connected: Promise<void> | undefined;
  #failures = 0;
  #reason = 'it has not answered';
  #closed = false;

  constructor(settings: WsAgentSettings, clock: Clock, events: Events | undefined) {
    this.#settings = settings;
    this.#events = events;
    this.#retry = new Timer(clock);
    this.#reports = new RateLimit(0.1, 10, clock);
    this.#connection = {
      clock,
      requestOwners: new Map(),
      send: (message, clientId) => this.#rpcSocket?.send(message, clientId),
      backlogOf: (clientId) => this.#rpcSocket?.backlogOf(clientId) ?? 0,
      outage: () => this.#outage(),
      redact: (text) => redact(text, secretsOf(new URL(settings.url), settings.headers)),
      release: ({ address }) => this.#sessions.delete(sessionKey(address)),
    };
  }

  async open(info: DeviceManifest, caller: Caller): Promise<AgentSession> {
    await this.#connect();
    const key = sessionKey(info);
    this.#sessions.get(key)?.end(new VoxpinError('session_ended', 'a new session took its place'));
    const session = new RemoteSession(info, caller, this.#connection);
    this.#sessions.set(key, session);
    try {
      await session.initialise();
      return session;
    } catch (cause) {
      session.close();
      const { code, message } = asVoxpinError(cause);
      if (code === 'agent_unreachable') throw cause;
      const reason = this.#connection.redact(message);
      throw new VoxpinError(code, `the agent at ${publicUrl(this.#settings.url)} gave no session: ${reason}`);
    }
  }

  async close(): Promise<void> {
    this.#closed = true;
    this.#reason = 'the connection was closed';
    this.#retry.clear();
    for (const session of this.#sessions.values()) session.close();
    await this.#rpcSocket?.close();
  }

  #connect(): Promise<void> {
    if (this.#closed) return Promise.reject(this.#outage());
    this.#retry.clear();
    this.#connected ??= new Promise((resolve, reject) => {
      const socket = this.#dial();
      socket.on('open', () => {
        for (const session of this.#sessions.values()) this.#restore(session);
        resolve();
      });
      this.#rpcSocket = new RpcSocket(socket, this.#connection.clock);
      this.#rpcSocket.start({
        message: (rpc) => {
          this.#failures = 0;
          if (rpc.kind === 'call') this.#receive(rpc);
          else this.#connection.requestOwners.get(rpc.id)?.settle(rpc);
        },
        fault: (error) => this.#report(error),
        closed: (reason) => {
          this.#lose(reason);
          reject(this.#outage());
        },
      });
    });
    return this.#connected;
  }

  #dial(): WebSocket {
    const { url, headers } = this.#settings;
    try {
      return new WebSocket(url, {
        ...SOCKET_OPTIONS,
        headers,
        handshakeTimeout: HANDSHAKE_MS,
        ...webSocketProxy(url, HANDSHAKE_MS),
      });
    } catch (cause) {
      throw new VoxpinError('usage', `cannot call the agent at ${publicUrl(url)}: ${messageOf(cause)}`, { cause });
    }
  }

  #lose(reason: string): void {
    this.#rpcSocket = undefined;
    this.#connected = undefined;
    if (this.#closed) return;
    this.#reason = reason;
    if (this.#sessions.size === 0) return;
    const outage = this.#outage();
    if (this.#failures === 0) this.#events?.reportError(outage);
    for (const session of this.#sessions.values()) session.lose(outage);
    this.#retry.set(backoffMs(this.#failures++, FIRST_RETRY_MS, MAX_RETRY_MS), () => {
      // A failed attempt comes back here.
      if (this.#sessions.size > 0) this.#connect().catch(() => {});
    });
  }

  #restore(session: RemoteSession): void {
    session.initialise().catch((error: VoxpinError) => {
      if (error.code !== 'agent_unreachable') session.end(error);
    });
  }

  #receive(call: RpcCall): void {
    let session: RemoteSession | undefined;
    try {
      const key = sessionKey(parseAddress(call.params, quote(call.method)));
      session = this.#sessions.get(key);
      if (session) session.receive(parseCall(call));
      // A notification may simply have crossed our destroySession.
      else if (call.id !== undefined) throw new VoxpinError('unknown_session', `no session ${key} is open`);
    } catch (cause) {
      const error = asVoxpinError(cause);
      const taskId = spoiledTask(call, error);
      if (session && taskId !== undefined) session.fail(taskId, blame(error));
      else this.#report(error);
      if (call.id !== undefined) this.#connection.send(failure(call.id, error));
    }
  }

  #report(error: VoxpinError): void {
    if (this.#reports.admits()) this.#events?.reportError(blame(error));
  }

  #outage(): VoxpinError {
    const url = publicUrl(this.#settings.url);
    return new VoxpinError('agent_unreachable', `cannot reach the agent at ${url}: ${this.#reason}`);
  }
}

function blame({ code, message }: VoxpinError): VoxpinError {
  return new VoxpinError(code, `bad message from the agent: ${message}`);
}
