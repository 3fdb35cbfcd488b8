import { quote, VoxpinError } from '../../../core/errors.ts';
import { Connection, type ConnectionParts, type Handshake, isAgentAbsent } from '../../shared/device/connection.ts';
import { describe, type Outgoing, parseServerMessage, type ServerMessage } from '../messages.ts';
import { authorizationFor, type Identity } from './identity.ts';

const HANDSHAKE: Handshake = {
  dialect: 'xiaozhi',
  greeting: 'hello',
  loginAdvice: 'Check the token',
  urlAdvice: 'Check the URL: a discovery address starts with http',
  describe,
};

export interface Endpoint {
  readonly url: string;
  readonly token?: string;
}

export interface XiaozhiListener {
  /** These two may throw, which leads to `refused`. */
  message(message: ServerMessage, stale: boolean): void;
  packet(packet: Buffer): void;
}

/** The exchange of `hello`, and the fields that it adds to each later message. */
export class XiaozhiConnection extends Connection {
  readonly #listener: XiaozhiListener;
  #hello: { readonly sessionId: string; readonly extended: boolean } | undefined;

  constructor({ url, token }: Endpoint, hello: Outgoing, parts: ConnectionParts & Identity, listener: XiaozhiListener) {
    const authorization = token && { Authorization: authorizationFor(token) };
    super({ url, headers: { ...parts.headers, 'Protocol-Version': '1', ...authorization } }, HANDSHAKE, parts, {
      opened: () => this.sendMessage(hello),
      message: (data, stale) => (typeof data === 'string' ? this.#receive(data, stale) : listener.packet(data)),
    });
    this.#listener = listener;
  }

  /** Whether the server accepted Voxpin's additions. */
  get extended(): boolean {
    return this.#hello?.extended === true;
  }

  /** `voxpin` goes only to a server that takes it. */
  sendMessage(message: Outgoing, voxpin?: object): void {
    this.send(JSON.stringify({ session_id: this.#hello?.sessionId, ...message, ...(this.extended && { voxpin }) }));
  }

  #receive(text: string, stale: boolean): void {
    const message = this.#parse(text);
    if (message?.type === 'hello') {
      if (this.#hello) return;
      this.markGreeted();
      this.#hello = { sessionId: message.session_id ?? '', extended: message.voxpin !== undefined };
    }
    if (message?.type !== 'alert') {
      if (message) this.#listener.message(message, stale);
    } else if (this.#hello) {
      this.#listener.message({ ...message, message: this.redact(message.message) }, stale);
    } else {
      const temporary = message.voxpin && isAgentAbsent(message.voxpin.code);
      this.refuse('session_refused', this.redact(message.message).slice(0, 500), temporary);
    }
  }

  /** xinnan-tech's server accepts the socket whatever the token, and then refuses in plain words. */
  #parse(text: string): ServerMessage | undefined {
    try {
      return parseServerMessage(text);
    } catch (error) {
      if (this.#hello || !(error instanceof VoxpinError) || error.code !== 'bad_json') throw error;
      this.refuse('session_refused', `${quote(this.redact(text), 200)}. ${HANDSHAKE.loginAdvice}`);
      return undefined;
    }
  }
}
