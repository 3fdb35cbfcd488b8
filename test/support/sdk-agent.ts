import { once } from 'node:events';
import type { AddressInfo } from 'node:net';
import type { Artifact, Message, TaskState } from '@a2a-js/sdk';
import { type AgentExecutor, DefaultRequestHandler, InMemoryTaskStore } from '@a2a-js/sdk/server';
import { agentCardHandler, jsonRpcHandler, UserBuilder } from '@a2a-js/sdk/server/express';
import express from 'express';
import { onTestFinished } from 'vitest';

/** An agent on the A2A SDK's own server. It asks for the light, waits for the result and reports it. Gives the card's URL. */
export async function startSdkAgent(streaming: boolean): Promise<{ url: string; messages: Message[] }> {
  const messages: Message[] = [];
  const executor: AgentExecutor = {
    async execute({ taskId, contextId, userMessage, task }, bus) {
      messages.push(userMessage);
      const add = (text: string, metadata?: Artifact['metadata']) => {
        const artifact: Artifact = { artifactId: 'reply', parts: [{ kind: 'text', text }], metadata };
        bus.publish({ kind: 'artifact-update', taskId, contextId, artifact, append: true });
      };
      const end = (state: TaskState) =>
        bus.publish({ kind: 'status-update', taskId, contextId, status: { state }, final: true });
      bus.publish(structuredClone(task) ?? { kind: 'task', id: taskId, contextId, status: { state: 'submitted' } });
      if (userMessage.metadata?.commandResults) {
        add('It is on.');
        end('completed');
      } else {
        const params = [{ name: 'value', value: 'on' }];
        add('One ');
        add('moment. ', { commands: [{ name: 'set_light', params, commandRequestId: taskId }] });
        end('input-required');
      }
      bus.finished();
    },
    async cancelTask() {},
  };

  const app = express();
  const server = app.listen(0, '127.0.0.1');
  await once(server, 'listening');
  onTestFinished(() => server.close().closeAllConnections());
  const origin = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
  const card = {
    protocolVersion: '0.2.5',
    name: 'Lamp',
    description: 'Turns on the light.',
    version: '1',
    url: `${origin}/rpc`,
    capabilities: { streaming },
    defaultInputModes: ['text/plain'],
    defaultOutputModes: ['text/plain'],
    skills: [],
  };
  const requestHandler = new DefaultRequestHandler(card, new InMemoryTaskStore(), executor);
  app.use('/.well-known/agent-card.json', agentCardHandler({ agentCardProvider: requestHandler }));
  app.use('/rpc', jsonRpcHandler({ requestHandler, userBuilder: UserBuilder.noAuthentication }));
  return { url: origin, messages };
}
