import { once } from 'node:events';
import { describe, expect, onTestFinished, test } from 'vitest';
import { WebSocket } from 'ws';
import { plainAgent, plainDevice } from '../support/plain-peers.ts';
import { stockBroker } from '../support/vendor-platform.ts';
import { capped, expectAliveWithin, times } from './capped.ts';

const toolOf = (n, padding = 0) => ({
  name: `set_relay${n}`,
  description: `Turns relay ${n} on or off.${'.'.repeat(padding)}`,
  inputSchema: { type: 'object', properties: { value: { type: 'boolean' } }, required: ['value'] },
});

/** Answers as a device's MCP server that has `count` tools, `perPage` on each page. */
function answerOf({ id, method, params }, count, perPage, padding) {
  if (method !== 'tools/list') return { jsonrpc: '2.0', id, result: { capabilities: { tools: {} }, content: [] } };
  const from = Number(params.cursor ?? 0);
  const to = Math.min(count, from + perPage);
  const tools = times(to - from, (n) => toolOf(from + n, padding));
  return { jsonrpc: '2.0', id, result: { tools, ...(to < count && { nextCursor: String(to) }) } };
}

/** Each starts a platform, and gives it with a function that connects a device whose MCP server answers by `answer`. */
const PLATFORMS = {
  async emqx(context, args) {
    const { url } = await stockBroker(context, 'mosquitto');
    const platform = capped([...args, '--broker', url], 128);
    await platform.events.next('listening');
    const connect = async (clientId, answer) => {
      const { client, initialize } = await plainDevice(url, { clientId, protocolVersion: 5 });
      const server = `${clientId}/sda-home`;
      client.on('message', (topic, payload, { properties }) => {
        const request = JSON.parse(payload);
        if (!topic.startsWith('$mcp') || !request.id) return;
        const asker = properties.userProperties['MCP-MQTT-CLIENT-ID'];
        client.publish(`$mcp-rpc/${asker}/${server}`, JSON.stringify(answer(request)));
      });
      await client.subscribeAsync([`$mcp-server/${server}`, `$mcp-rpc/+/${server}`], { qos: 1, nl: true });
      const online = { jsonrpc: '2.0', method: 'notifications/server/online', params: {} };
      await client.publishAsync(`$mcp-server/presence/${server}`, JSON.stringify(online), { qos: 1 });
      await initialize();
    };
    return { platform, connect };
  },
  async xiaozhi(_, args) {
    const platform = capped([...args, '--dialect', 'xiaozhi', '--port', '0'], 128);
    const { url } = await platform.events.next('listening', { service: 'xiaozhi' });
    const connect = async (clientId, answer) => {
      const headers = { 'device-id': clientId, 'client-id': clientId, 'protocol-version': '1' };
      const socket = new WebSocket(url.replace('http', 'ws').replace('ota', 'v1'), { headers }).on('error', () => {});
      onTestFinished(() => socket.terminate());
      socket.on('message', (frame) => {
        const { type, payload } = JSON.parse(frame);
        if (type === 'mcp' && payload.id) socket.send(JSON.stringify({ type, payload: answer(payload) }));
      });
      await once(socket, 'open');
      const audio_params = { format: 'opus', sample_rate: 16_000, channels: 1, frame_duration: 60 };
      const hello = { type: 'hello', version: 1, transport: 'websocket', features: { mcp: true }, audio_params };
      socket.send(JSON.stringify(hello));
    };
    return { platform, connect };
  },
};

describe.each(Object.keys(PLATFORMS))("a device's MCP tools in %s", (dialect) => {
  test('1,024 on 32 pages in 900 kB reach the agent, and past any of these the session has none', async (context) => {
    const agent = await plainAgent();
    const { platform, connect } = await PLATFORMS[dialect](context, ['platform', '--agent', `ws=${agent.url}`]);
    const toolsSeen = async (count, perPage, padding = 0) => {
      await connect(`dev-${count}-${perPage}-${padding}`, (request) => answerOf(request, count, perPage, padding));
      return (await agent.inbox.next('initializeSession')).params.voxpin?.tools ?? [];
    };
    for (const list of [
      [1025, 100],
      [33, 1],
      [5000, 5000],
      [Number.POSITIVE_INFINITY, 1000],
      [1024, 32, 800],
      [1024, 32, 28_000],
    ]) {
      expect(await toolsSeen(...list)).toEqual([]);
      expect((await platform.events.next('error')).message).toContain('1024 tools or 32 pages');
    }
    expect(await toolsSeen(1024, 32, 700)).toEqual(times(1024, (n) => toolOf(n, 700)));
    expectAliveWithin(platform, 250);
  });
});
