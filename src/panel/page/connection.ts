import type { PageRequest, ServerMessage } from '../messages.ts';
import type { Store } from './store.ts';

const RETRY_MS = 500;
/** Past this, live sound is dropped rather than sent late. */
const MAX_UNSENT_BYTES = 256 * 1024;

export interface SoundListener {
  play(samples: Int16Array): void;
  hush(): void;
  /** The server no longer takes this tab's microphone. */
  deafen(): void;
}

/** The page's line to the process. It connects again by itself, and each connection starts from a snapshot. */
export class Connection {
  readonly #store: Store;
  #sound: SoundListener | undefined;
  #socket: WebSocket | undefined;

  constructor(store: Store) {
    this.#store = store;
  }

  get #token(): string {
    return sessionStorage.getItem('token') ?? '';
  }

  start(sound: SoundListener): void {
    this.#sound = sound;
    void this.#connect();
  }

  unlock(token: string): void {
    sessionStorage.setItem('token', token);
    void this.#connect();
  }

  send(request: PageRequest): void {
    if (this.#socket?.readyState === WebSocket.OPEN) this.#socket.send(JSON.stringify(request));
  }

  sendSound(samples: ArrayBuffer): void {
    if (this.#socket?.readyState === WebSocket.OPEN && this.#socket.bufferedAmount < MAX_UNSENT_BYTES)
      this.#socket.send(samples);
  }

  /** Gives the body, or nothing once the refusal has been shown. */
  async fetch(path: string, query: Record<string, string> = {}, body?: Blob): Promise<Blob | undefined> {
    try {
      const response = await fetch(this.#url(path, query), { method: body ? 'POST' : 'GET', body });
      if (response.ok) return await response.blob();
      this.#store.problem.value = await response.text();
    } catch (error) {
      this.#store.problem.value = String(error);
    }
    return undefined;
  }

  #url(path: string, query: Record<string, string> = {}): string {
    return `${new URL(path, location.href)}?${new URLSearchParams({ ...query, token: this.#token })}`;
  }

  async #connect(): Promise<void> {
    const again = (): void => {
      this.#store.connection.value = 'connecting';
      this.#sound?.deafen();
      setTimeout(() => this.#connect(), RETRY_MS);
    };
    // A refused WebSocket does not tell a page why, so a request asks first.
    const access = await fetch(this.#url('access')).catch(() => undefined);
    if (access?.status === 401) this.#store.connection.value = 'locked';
    else if (!access?.ok) again();
    else {
      this.#socket = new WebSocket(this.#url('socket').replace('http', 'ws'));
      this.#socket.binaryType = 'arraybuffer';
      this.#socket.onmessage = ({ data }) =>
        typeof data === 'string' ? this.#receive(JSON.parse(data)) : this.#sound?.play(new Int16Array(data));
      this.#socket.onclose = again;
    }
  }

  #receive(message: ServerMessage): void {
    if (message.type === 'snapshot') this.#store.restart(message.layout, message);
    else if (message.type === 'update') this.#store.apply(message);
    else if (message.type === 'refusal') this.#store.problem.value = message.message;
    else this.#sound?.[message.type]();
  }
}
