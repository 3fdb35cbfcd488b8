import { once } from 'node:events';
import { type AddressInfo, connect, createServer, type Socket } from 'node:net';
import { LOOPBACK } from '../../core/addresses.ts';

/** A TCP relay on loopback that can be cut or choked, so that a client meets the fault as it would on a network. */
export class Cable {
  /** The port that new connections lead to. Without one they are reset. */
  readonly #farPort: () => number | undefined;
  readonly #server = createServer({ noDelay: true }, (socket) => this.#accept(socket));
  readonly #sockets = new Set<Socket>();
  #state: 'whole' | 'cut' | 'choked' = 'whole';

  constructor(farPort: () => number | undefined) {
    this.#farPort = farPort;
  }

  /** Gives the port. */
  async start(): Promise<number> {
    await once(this.#server.listen(0, LOOPBACK), 'listening');
    return (this.#server.address() as AddressInfo).port;
  }

  cut(): void {
    this.#state = 'cut';
    for (const socket of this.#sockets) socket.destroy();
  }

  /** Nothing passes and nobody is told. What was sent meanwhile arrives after `mend`, if its connection has survived. */
  choke(): void {
    this.#state = 'choked';
    for (const socket of this.#sockets) socket.pause();
  }

  mend(): void {
    this.#state = 'whole';
    for (const socket of this.#sockets) socket.resume();
  }

  async stop(): Promise<void> {
    this.cut();
    await new Promise((resolve) => this.#server.close(resolve));
  }

  #accept(near: Socket): void {
    const port = this.#farPort();
    if (this.#state === 'cut' || port === undefined) {
      near.resetAndDestroy();
      return;
    }
    const far = connect({ port, host: LOOPBACK, noDelay: true });
    this.#relay(near, far);
    this.#relay(far, near);
  }

  #relay(from: Socket, to: Socket): void {
    this.#sockets.add(from);
    from.on('data', (chunk) => to.write(chunk));
    from.on('error', () => to.destroy());
    from.on('close', () => {
      this.#sockets.delete(from);
      to.end();
    });
    if (this.#state === 'choked') from.pause();
  }
}
