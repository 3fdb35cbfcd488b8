import assert from 'node:assert/strict';
import { EventEmitter, on } from 'node:events';

const PLAIN = { bias: 'none', debounceMs: 0 };

function edgeQueue() {
  const emitter = new EventEmitter();
  const edges = on(emitter, 'edge');
  return { onEdge: (level) => emitter.emit('edge', level), next: async () => (await edges.next()).value[0] };
}

/**
 * What every Pins does. It takes the runner's `test`, because it runs under vitest and, in the QEMU guest, under
 * `node:test`. `setUp(context)` gives `pins` and a view of them from outside:
 * `level(line)`, `drive(line, level)` and `dutyNs(channel)`. The chip has no line or channel 54.
 */
export function pinsContract(test, setUp) {
  const check = (name, body) => test(name, async (context) => body(await setUp(context)));

  for (const initial of [0, 1]) {
    check(
      `an output claimed at ${initial} is at that level when the claim resolves`,
      async ({ pins, level, drive }) => {
        drive(17, 1 - initial);
        await pins.claimOutput(17, initial);
        assert.equal(level(17), initial);
      },
    );
  }

  check('a write has reached its line, and no other, when it returns', async ({ pins, level }) => {
    const output = await pins.claimOutput(17, 0);
    await pins.claimOutput(18, 0);
    output.write(1);
    assert.deepEqual([level(17), level(18)], [1, 0]);
    output.write(0);
    assert.deepEqual([level(17), level(18)], [0, 0]);
  });

  check('an input that nothing drives rests at its bias', async ({ pins }) => {
    const up = await pins.claimInput(23, { bias: 'pull-up', debounceMs: 0 }, assert.fail);
    const down = await pins.claimInput(24, { bias: 'pull-down', debounceMs: 0 }, assert.fail);
    assert.deepEqual([up.read(), down.read()], [1, 0]);
  });

  check('each edge arrives with its level, and a read agrees', async ({ pins, drive }) => {
    const edges = edgeQueue();
    const input = await pins.claimInput(23, { bias: 'pull-up', debounceMs: 0 }, edges.onEdge);
    for (const level of [0, 1, 0, 1]) {
      drive(23, level);
      assert.equal(await edges.next(), level);
      assert.equal(input.read(), level);
    }
  });

  check('a bouncing contact gives one edge when pressed and one when let go', async ({ pins, drive }) => {
    const edges = edgeQueue();
    await pins.claimInput(23, { bias: 'pull-up', debounceMs: 400 }, edges.onEdge);
    const seen = [];
    await pins.claimInput(24, { bias: 'pull-up', debounceMs: 400 }, (level) => seen.push(level));
    for (const level of [0, 1, 0, 1]) drive(24, level);
    for (const level of [0, 1, 0, 1, 0]) drive(23, level);
    assert.equal(await edges.next(), 0);
    for (const level of [1, 0, 1]) drive(23, level);
    assert.equal(await edges.next(), 1);
    assert.deepEqual(seen, [], 'a line that bounced and came back gives none');
  });

  check('a PWM channel starts at its pulse width and follows writes from none to all', async ({ pins, dutyNs }) => {
    const channel = await pins.claimPwm(0, { periodNs: 20_000_000, dutyNs: 1_500_000 });
    assert.equal(dutyNs(0), 1_500_000);
    for (const widthNs of [20_000_000, 7, 0]) {
      channel.write(widthNs);
      assert.equal(dutyNs(0), widthNs);
    }
  });

  check('a second claim is refused and leaves the first alone', async ({ pins, level, dutyNs }) => {
    await pins.claimOutput(17, 1);
    await pins.claimInput(23, PLAIN, assert.fail);
    await pins.claimPwm(0, { periodNs: 1000, dutyNs: 250 });
    await assert.rejects(pins.claimOutput(17, 0), { code: 'line_busy', message: /17/ });
    await assert.rejects(pins.claimInput(17, PLAIN, assert.fail), { code: 'line_busy' });
    await assert.rejects(pins.claimOutput(23, 0), { code: 'line_busy' });
    await assert.rejects(pins.claimPwm(0, { periodNs: 2000, dutyNs: 0 }), { code: 'line_busy' });
    assert.deepEqual([level(17), dutyNs(0)], [1, 250]);
  });

  check('a line or a channel that the chip lacks is refused', async ({ pins }) => {
    const refusal = { code: 'no_such_line', message: /no (line|(PWM )?channel) 54/ };
    await assert.rejects(pins.claimOutput(54, 0), refusal);
    await assert.rejects(pins.claimInput(54, PLAIN, assert.fail), refusal);
    await assert.rejects(pins.claimPwm(54, { periodNs: 1000, dutyNs: 0 }), refusal);
  });

  check('closing leaves PWM running, ends the edges and may be repeated', async ({ pins, drive, dutyNs }) => {
    await pins.claimPwm(1, { periodNs: 1000, dutyNs: 1000 });
    const seen = [];
    await pins.claimInput(23, { bias: 'pull-up', debounceMs: 0 }, (level) => seen.push(level));
    await pins.close();
    drive(23, 0);
    await new Promise(setImmediate);
    await pins.close();
    assert.deepEqual([dutyNs(1), seen], [1000, []]);
  });
}
