import type { IncomingMessage } from 'node:http';
import type { Duplex } from 'node:stream';
import { type WebSocket, WebSocketServer } from 'ws';
import type { Agent } from '../../conversation/agent.ts';
import type { Clock } from '../../core/clock.ts';
import { asVoxpinError, VoxpinError } from '../../core/errors.ts';
import type { Events } from '../../core/events.ts';
import { PeerSession } from '../../protocol/host/peer-session.ts';
import { SessionHost } from '../../protocol/host/session-host.ts';
import { parseAddress, type WireInput } from '../../protocol/host/wire.ts';
import { failure, type RpcId } from '../../transport/json-rpc.ts';
import { RpcSocket, SOCKET_OPTIONS } from './rpc-socket.ts';

const MAX_SOCKETS = 1024;
const MAX_SESSIONS_PER_SOCKET = 10_000;
/** Longer than the stand-in's default, so that a platform normally ends a session first. */
const IDLE_MS = 3_600_000;

/** A platform's session. All of them share a socket, so each message names its own. */
class PlatformSession extends PeerSession {
  protected readonly scope = this.address;
  /** Longer than a platform waits for its device, so that the agent hears the true cause. */
  protected readonly commandMs = 10_000;

  resume(): void {
    this.open();
  }

  override end(): WireInput[] {
    this.requests.rejectAll(new VoxpinError('session_ended', 'the session ended before the device answered'));
    return super.end();
  }
}

interface WsEndpoint {
  /** Takes over an HTTP upgrade whose token, Origin and Host the caller has checked. */
  upgrade(request: IncomingMessage, socket: Duplex, head: Buffer): void;
  close(): Promise<void>;
}

/** Serves `agent` in the `ws` protocol. Sessions belong to the socket that opened them, and end with it. */
export function createWsEndpoint(agent: Agent, { clock, events }: { clock: Clock; events: Events }): WsEndpoint {
  const server = new WebSocketServer({ ...SOCKET_OPTIONS, noServer: true, clientTracking: false });
  const rpcSockets = new Set<RpcSocket>();

  function serve(socket: WebSocket): void {
    const rpcSocket = new RpcSocket(socket, clock);
    const host = new SessionHost(PlatformSession, {
      agent,
      clock,
      events,
      idleMs: IDLE_MS,
      maxSessions: MAX_SESSIONS_PER_SOCKET,
      send: (_, message) => rpcSocket.send(message),
    });
    const fault = (error: VoxpinError, id: RpcId | null = null): void => {
      rpcSocket.send(failure(id, error));
      host.report(error);
    };
    rpcSockets.add(rpcSocket);
    rpcSocket.start({
      message(rpc) {
        try {
          if (rpc.kind === 'call') host.call(parseAddress(rpc.params, 'params'), rpc);
          else host.settle(rpc);
        } catch (error) {
          fault(asVoxpinError(error), rpc.id);
        }
      },
      fault,
      closed() {
        rpcSockets.delete(rpcSocket);
        host.close();
      },
    });
  }

  return {
    upgrade(request, socket, head) {
      if (rpcSockets.size < MAX_SOCKETS) server.handleUpgrade(request, socket, head, serve);
      else socket.on('error', () => {}).end('HTTP/1.1 503 Too Many Sockets\r\n\r\n', () => socket.destroy());
    },
    async close() {
      server.close();
      await Promise.all([...rpcSockets].map((rpcSocket) => rpcSocket.close()));
    },
  };
}
