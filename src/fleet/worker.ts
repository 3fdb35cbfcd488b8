import { type MessagePort, parentPort, workerData } from 'node:worker_threads';
import { type Assignment, workShift } from './shift.ts';

const port = parentPort as MessagePort;
const stop = new AbortController();

port.once('message', () => stop.abort());
await workShift(workerData as Assignment, stop.signal, (update) => port.postMessage(update));
port.unref();
