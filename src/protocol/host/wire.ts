import * as z from 'zod';
import { type Address, idSchema } from '../../conversation/manifest.ts';
import type { Down, Up } from '../../conversation/messages.ts';
import { VoxpinError } from '../../core/errors.ts';
import { notification, parseWith, type Rpc } from '../../transport/json-rpc.ts';
import { voiceTalk } from '../voice-frame.ts';

export type RpcCall = Extract<Rpc, { kind: 'call' }>;
/** What the voice protocol carries towards an agent. */
export type WireInput = Extract<Up, { type: 'text' | 'audio' | 'cancel' }>;
export type TaskOutput = Exclude<Down, { type: 'closed' }>;

const addressSchema = z.object({ clientId: idSchema, agentId: idSchema });
const taskSchema = z.object({ taskId: z.string().min(1).max(256) });

export function parseAddress(fields: unknown, subject: string): Address {
  return parseWith(addressSchema, fields, 'bad_params', subject);
}

/** No id holds a slash. */
export function sessionKey({ clientId, agentId }: Address): string {
  return `${clientId}/${agentId}`;
}

/** The task that a notification with bad params was meant for, if its id can be read. */
export function spoiledTask(call: RpcCall, error: VoxpinError): string | undefined {
  if (call.id !== undefined || error.code === 'unknown_method') return undefined;
  return taskSchema.safeParse(call.params).data?.taskId;
}

export function misdirected(method: string): VoxpinError {
  return new VoxpinError('unknown_method', `${method} does not travel in this direction`);
}

export function encodeInput(address: Address, input: WireInput): string {
  const task = { ...address, taskId: input.turn };
  switch (input.type) {
    case 'text':
      return notification('textTalk', { ...task, text: input.text, images: input.images });
    case 'audio':
      return voiceTalk(task, input.frame);
    case 'cancel':
      return notification('cancelTask', task);
  }
}

/**
 * The messages that tell a peer of `output`, with `scope` added to their params. A peer that made no offer (`extended`
 * false) gets the vendor's fields alone, and a `textTalkFinished` after a failure, since nothing else ends its turn.
 */
export function encodeOutput(scope: object, output: TaskOutput, extended: boolean): string[] {
  const task = { ...scope, taskId: output.turn };
  switch (output.type) {
    case 'transcript':
      return extended ? [notification('transcript', { ...task, text: output.text })] : [];
    case 'delta':
      return [notification('textTalkDelta', { ...task, textDelta: output.text, tts: output.tts })];
    case 'audio': {
      if (extended) return [voiceTalk(task, output.frame)];
      const { samples, sampleRate, duration } = output.frame;
      return samples.length > 0 ? [voiceTalk(task, { samples, sampleRate, duration })] : [];
    }
    case 'instruction':
      return [notification('instruction', { ...task, data: output.data })];
    case 'pending':
      return [notification('taskPending', task)];
    case 'finished':
      return [notification('textTalkFinished', { ...task, final: (extended && output.final) || undefined })];
    case 'failed': {
      const failed = notification('taskFailed', { ...task, code: output.code, message: output.message });
      return extended ? [failed] : [failed, notification('textTalkFinished', task)];
    }
  }
}
