import { isUtf8 } from 'node:buffer';
import { WebSocket } from 'ws';
import * as z from 'zod';
import { publicUrl } from '../../core/addresses.ts';
import { Timer } from '../../core/clock.ts';
import { messageOf, VoxpinError } from '../../core/errors.ts';
import { webSocketProxy } from '../../core/proxy-connection.ts';
import { MAX_MESSAGE_BYTES } from '../../transport/json-rpc.ts';
import { UNAVAILABLE_CLOSE_CODES } from '../../transport/websocket/socket.ts';
import { jsonOf } from '../loose-json.ts';
import type { Findings } from './findings.ts';
import { type ProbeOptions, refusedEntry, UNAVAILABLE } from './probe.ts';

const MAX_TOTAL_BYTES = 32 * MAX_MESSAGE_BYTES;

export const WIRE_RULES = {
  newline: 'Each message ends with a newline',
  'one-line': 'A message holds no other newline',
  'json-rpc': 'Each message is a JSON-RPC 2.0 object',
};

type Sink = Pick<Findings<keyof typeof WIRE_RULES | 'utf-8'>, 'expect' | 'fit'>;

export interface Received {
  readonly json: unknown;
  readonly bytes: string;
}

const rpc = z
  .looseObject({ jsonrpc: z.literal('2.0'), method: z.string().optional() })
  .refine(
    (message) => ['method', 'result', 'error'].some((key) => key in message),
    'it has no method, result or error',
  );

/** Resolves when the socket is open. `listen` gets it before that, so that no early message is missed. */
export function dial(
  url: string,
  headers: Record<string, string>,
  timeoutMs: number,
  listen: (socket: WebSocket) => void,
): Promise<WebSocket> {
  return new Promise((resolve, reject) => {
    const options = { headers, handshakeTimeout: timeoutMs, maxPayload: MAX_MESSAGE_BYTES, skipUTF8Validation: true };
    const socket = new WebSocket(url, { ...options, ...webSocketProxy(url, timeoutMs) });
    listen(socket);
    socket.on('open', () => resolve(socket));
    socket.on('error', (error) => {
      const status = upgradeStatus(error);
      reject(
        status === 401 || status === 403
          ? refusedEntry(url, status)
          : new VoxpinError('unreachable', `cannot reach ${publicUrl(url)}: ${messageOf(error)}`),
      );
    });
  });
}

/** The status that came in place of the upgrade. NaN for any other failure. */
function upgradeStatus(error: Error): number {
  return Number(/Unexpected server response: (\d+)/.exec(error.message)?.[1]);
}

/** Whether `dial` failed because the agent is busy or down, and not because it turned the caller away. */
export function wasUnavailable(error: Error): boolean {
  return UNAVAILABLE.includes(upgradeStatus(error)) || /ECONNREFUSED|timed out/.test(error.message);
}

/** Splits an agent's frames into messages and judges the framing. A badly framed message is still passed on. */
export class WireReader {
  readonly #findings: Sink;
  readonly #options: ProbeOptions;
  readonly #onMessage: (message: Received) => void;
  /** The start of a line. */
  #partial = Buffer.alloc(0);
  /** A message whose newline could yet come in the next frame. */
  #unterminated: string | undefined;
  #totalBytes = 0;
  #closed: string | undefined;
  #hungUp = false;
  #wake: (() => void) | undefined;

  constructor(findings: Sink, options: ProbeOptions, onMessage: (message: Received) => void) {
    this.#findings = findings;
    this.#options = options;
    this.#onMessage = onMessage;
  }

  /** Whether the agent has closed the socket, without saying that it is only unavailable for now. */
  get hungUp(): boolean {
    return this.#hungUp;
  }

  listen(socket: WebSocket): void {
    const close = (reason: string): void => {
      this.#closed ??= reason;
      socket.terminate();
      this.#wake?.();
    };
    socket.on('error', (error) => close(`the socket failed: ${error.message}`));
    socket.on('close', (code) => {
      this.#hungUp = !this.#closed && !UNAVAILABLE_CLOSE_CODES.includes(code);
      close(`the agent closed the socket with code ${code}`);
    });
    socket.on('message', (frame: Buffer) => {
      this.#totalBytes += frame.length;
      if (this.#totalBytes > MAX_TOTAL_BYTES) return close('the agent sent an endless answer');
      this.#take(frame);
      this.#wake?.();
    });
  }

  /** Waits until `done`. Gives the reason if that never came. */
  until(done: () => boolean): Promise<string | undefined> {
    const { clock, timeoutMs } = this.#options;
    return new Promise((resolve) => {
      const timer = new Timer(clock);
      timer.set(timeoutMs, () => resolve(`it did not come in ${timeoutMs / 1000} s`));
      this.#wake = () => {
        if (!done() && !this.#closed) return;
        timer.clear();
        resolve(done() ? undefined : this.#closed);
      };
      this.#wake();
    });
  }

  /** Judges what is left when no more will be read. */
  end(): void {
    const left = this.#unterminated ?? this.#partial.toString();
    if (left.trim()) this.#findings.expect('newline', false, 'no newline follows this message', left);
  }

  #take(frame: Buffer): void {
    const text = frame.toString();
    if (this.#unterminated !== undefined) {
      this.#findings.expect('newline', /^\r?\n/.test(text), 'no newline follows this message', this.#unterminated);
      this.#unterminated = undefined;
    }
    if (this.#partial.length === 0 && jsonOf(text) instanceof Object) {
      this.#findings.expect('one-line', !text.trim().includes('\n'), 'this message has several lines', text);
      if (!text.endsWith('\n')) this.#unterminated = text;
      this.#deliver(frame);
      return;
    }
    let rest = Buffer.concat([this.#partial, frame]);
    for (let end = rest.indexOf('\n'); end >= 0; end = rest.indexOf('\n')) {
      this.#deliver(rest.subarray(0, end + 1));
      rest = rest.subarray(end + 1);
    }
    this.#partial = rest;
    if (rest.length > MAX_MESSAGE_BYTES) {
      this.end();
      this.#partial = Buffer.alloc(0);
    }
  }

  #deliver(line: Buffer): void {
    const bytes = line.toString();
    if (!bytes.trim()) return;
    const json = jsonOf(bytes);
    this.#findings.expect('utf-8', isUtf8(line), 'the bytes shown as \ufffd are not UTF-8', bytes, '\ufffd');
    this.#findings.fit('json-rpc', rpc, json, bytes);
    if (json === undefined) return;
    if (bytes.endsWith('\n')) this.#findings.expect('newline', true, '');
    this.#findings.expect('one-line', true, '');
    this.#onMessage({ json, bytes });
  }
}
