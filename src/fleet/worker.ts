import { type MessagePort, parentPort, workerData } from 'node:worker_threads';
import { systemClock, Timer } from '../core/clock.ts';
import { Crew } from './crew.ts';
import type { Assignment, Update } from './fleet.ts';

const SECOND_MS = 1000;

const port = parentPort as MessagePort;
const { plan, numbers } = workerData as Assignment;
const crew = new Crew(plan, systemClock);
const timer = new Timer(systemClock);
let at = Math.floor(systemClock.now() / SECOND_MS) * SECOND_MS;

function post(): void {
  port.postMessage({ at, online: crew.online, figures: crew.tally.take() } satisfies Update);
}

/** On the second, so that the updates of all threads and shards cover the same stretches of time. */
function postEachSecond(): void {
  timer.set(at + SECOND_MS - systemClock.now(), () => {
    post();
    at += SECOND_MS;
    postEachSecond();
  });
}

port.once('message', () => crew.stop());
postEachSecond();
await crew.run(numbers);
timer.clear();
post();
port.unref();
