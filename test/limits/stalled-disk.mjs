/** Loaded before the program, it holds back every write to an open file until the process gets SIGUSR2. */
import { once } from 'node:events';
import { open } from 'node:fs/promises';

const recovered = once(process, 'SIGUSR2');
const handle = await open(process.execPath);
const prototype = Object.getPrototypeOf(handle);
await handle.close();

for (const name of ['write', 'writev']) {
  const write = prototype[name];
  prototype[name] = async function (...args) {
    await recovered;
    return write.apply(this, args);
  };
}
