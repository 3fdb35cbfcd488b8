import { expect, test } from 'vitest';
import { systemClock } from '../../../src/core/clock.ts';
import { JobThread } from '../../../src/speech/offline/job-thread.ts';

test('a worker that dies fails its job alone', async () => {
  const thread = new JobThread('the recogniser', 'dist/speech/offline/recogniser-worker.js', systemClock);
  const [fatal, next] = [thread.run({ grammar: 'not JSON' }), thread.run({ grammar: '[[["hello"]]]' })];
  await expect(fatal).rejects.toMatchObject({ code: 'speech_failed', message: expect.stringContaining('JSON') });
  await expect(next).resolves.toBe('');
  await thread.close();
});
