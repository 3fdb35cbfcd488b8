import { Hono } from 'hono';
import { asVoxpinError, quote, VoxpinError } from '../../core/errors.ts';
import { bearerOf } from '../../core/http-guard.ts';
import { type Endpoint, type Env, type Serving, streamEvents } from '../serving/endpoint.ts';
import type { LegReader } from '../serving/hosted-turn.ts';
import { SessionTable } from '../serving/session-table.ts';
import {
  type Action,
  chatRequest,
  fetchRequest,
  mcpCallRequest,
  mcpServerRequest,
  ROUTES,
  STREAM_TYPES,
  sessionChange,
  sessionRequest,
  summaryRequest,
} from './assumed.ts';
import { BusCall, describeFailure } from './bus-call.ts';
import { AGENT, MODELS, requireAgent, SKILLS } from './catalogue.ts';
import { BASE_PATH, LOGIN_PATH, loginRequest } from './envelope.ts';
import { Logins } from './logins.ts';
import { McpServers } from './mcp-servers.ts';
import { networkFetch } from './network-fetch.ts';
import { ServedSession } from './served-session.ts';
import { ACTIVE, type LlmResponse } from './structures.ts';

/** `id` is the agent or session that the path names. */
type Handler = (call: BusCall, id: string) => Response | Promise<Response>;

/** A DolphinX server with one agent and one user. */
export function createDolphinxEndpoint(serving: Serving): Endpoint {
  const { clock, allowFetch } = serving;
  const logins = new Logins(serving.token, clock);
  const sessions = new SessionTable<ServedSession>(clock);
  const mcp = new McpServers(allowFetch, clock);

  function find(call: BusCall, id: string): ServedSession {
    const session = sessions.get(id);
    if (!session) throw new VoxpinError('session_not_found', `there is no session ${quote(id)}`);
    call.sessionId = id;
    return session;
  }

  const handlers: Record<Action, Handler> = {
    'agent.accessible': (call) => {
      const status = Number(call.exchange.req.query('status') ?? ACTIVE);
      return call.respond(call.page(status === ACTIVE ? [AGENT] : []));
    },
    'agent.llm.selectable': (call, id) => {
      requireAgent(id);
      return call.respond(call.page(MODELS));
    },
    'skill.list': (call) => call.respond(call.page(SKILLS)),
    'session.create': async (call) => {
      const { agentId, ...change } = await call.body(sessionRequest);
      requireAgent(agentId);
      const session = new ServedSession(serving).update(change);
      call.sessionId = session.id;
      return call.respond(sessions.add(session.id, session).info());
    },
    'session.get': (call, id) => call.respond(find(call, id).info()),
    'session.update': async (call, id) => {
      const change = await call.body(sessionChange);
      return call.respond(find(call, id).update(change).info());
    },
    'session.delete': (call, sessionId) => {
      sessions.delete(sessionId);
      return call.respond({ sessionId, deleted: true });
    },
    'session.messages': (call, id) => call.respond(call.page(find(call, id).transcript.messages)),
    'session.summary': async (call, id) => {
      const { force } = await call.body(summaryRequest);
      return call.respond(find(call, id).transcript.summarise('manual', force));
    },
    'chat.completions': async (call) => {
      const request = await call.body(chatRequest);
      const work = find(call, request.sessionId).accept(request, mcp.tools);
      return chat(call, request.stream, (reader) => work(call.correlationId, reader));
    },
    'network.fetch': async (call) =>
      call.respond(await networkFetch(await call.body(fetchRequest), allowFetch, clock, call.signal)),
    'mcp.server.register': async (call) => {
      const { name, endpoint } = await call.body(mcpServerRequest);
      return call.respond(await mcp.register(name, endpoint.url, call.signal));
    },
    'mcp.tools.call': async (call) => {
      const request = await call.body(mcpCallRequest);
      return call.respond(await mcp.call(request.toolName, request.arguments, call.signal));
    },
  };

  const routes = new Hono<Env>();
  routes.post(LOGIN_PATH, async (c) => {
    const { username, password } = await new BusCall(c, 'login').body(loginRequest);
    const token = logins.logIn(password);
    if (!token) return c.json({ code: '1', message: "the password is the agent's token", result: [] }, 401);
    return c.json({ code: '0', message: '', user: username, result: [token] });
  });
  for (const action of Object.keys(ROUTES) as Action[]) {
    const { method, path } = ROUTES[action];
    routes.on(method, BASE_PATH + path, async (c) => {
      const call = new BusCall(c, action);
      try {
        if (!logins.admits(bearerOf(c.env.incoming))) {
          throw new VoxpinError('unauthorized', `log in at ${LOGIN_PATH}, and give its token as Authorization: Bearer`);
        }
        return await handlers[action](call, c.req.param('id') ?? '');
      } catch (error) {
        return call.refuse(error);
      }
    });
  }
  routes.all(`${BASE_PATH}/*`, ({ req }) => {
    throw new VoxpinError('not_found', `nothing answers ${req.method} ${quote(req.path)}`);
  });
  routes.onError((error, c) => new BusCall(c, '').refuse(error));
  return {
    path: '',
    routes,
    close(): void {
      sessions.close();
      mcp.close();
    },
  };
}

async function chat(
  call: BusCall,
  stream: boolean,
  work: (reader: LegReader) => Promise<LlmResponse>,
): Promise<Response> {
  // Whatever code the agent fails with, it is not one about this request, such as a lapsed login.
  const answer = (onText?: LegReader['onText']): Promise<LlmResponse> =>
    work({ signal: call.signal, onText }).catch((cause) => {
      const { code, message } = asVoxpinError(cause);
      throw new VoxpinError(code === 'timeout' ? code : 'agent_failed', message);
    });
  if (!stream) return call.respond(await answer());
  return streamEvents(call.exchange.env.outgoing, async (sendEvent) => {
    const send = (event: keyof typeof STREAM_TYPES, data: unknown): void =>
      sendEvent(call.envelope(STREAM_TYPES[event], { data }), { event });
    send('stream_start', { requestId: call.correlationId });
    try {
      const response = await answer((content) => send('chunk', { content }));
      if (response.toolCalls.length > 0) send('chunk', { content: '', toolCallDeltas: response.toolCalls });
      send('stream_end', response);
    } catch (cause) {
      const { error } = describeFailure(cause);
      sendEvent(call.envelope(STREAM_TYPES.stream_error, { error }), { event: 'stream_error' });
    }
  });
}
