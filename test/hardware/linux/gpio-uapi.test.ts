import { spawnSync } from 'node:child_process';
import { expect, test } from 'vitest';
import { GPIO, LAYOUT } from '../../../src/hardware/linux/gpio-uapi.ts';
import { needPrograms } from '../../support/needs.ts';

test("every size, offset and constant is the one in the kernel's header", (context) => {
  context.skip(process.platform !== 'linux', 'needs the headers of Linux');
  needPrograms(context, 'cc');
  const facts = [
    ...Object.entries(GPIO).map(([name, value]) => `GPIO_${name} == ${value}u`),
    ...Object.entries(LAYOUT).flatMap(([name, { size, ...fields }]) => [
      `sizeof(struct ${name}) == ${size}`,
      ...Object.entries(fields).map(([field, offset]) => `__builtin_offsetof(struct ${name}, ${field}) == ${offset}`),
    ]),
  ];
  const input = ['#include <linux/gpio.h>', ...facts.map((fact) => `_Static_assert(${fact}, "${fact}");`)].join('\n');
  expect(spawnSync('cc', ['-fsyntax-only', '-xc', '-'], { input, encoding: 'utf8' })).toMatchObject({
    stderr: '',
    status: 0,
  });
});
