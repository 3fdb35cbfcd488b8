import type { ActuatorValue } from '../../core/events.ts';
import { isPercentage, nameOf, type Thing } from './things.ts';
import type { Lang } from './words.ts';

export interface Replies {
  state(thing: Thing, value: ActuatorValue): string;
  unreported(thing: Thing): string;
  failed(reason: string): string;
  suggest(hint: string): string;
  readonly done: string;
  readonly sent: string;
  readonly hello: string;
  readonly notUnderstood: string;
  readonly noTools: string;
}

export const REPLIES: Readonly<Record<Lang, Replies>> = {
  en: {
    state(thing, value) {
      const level = isPercentage(thing) ? `at ${value} percent` : `at ${value}`;
      return `The ${nameOf(thing, 'en')} is ${value === true ? 'on' : value === false ? 'off' : level}.`;
    },
    unreported: (thing) => `The device did not tell me about the ${nameOf(thing, 'en')}.`,
    failed: (reason) => `That did not work: ${reason.replace(/\.$/, '')}.`,
    suggest: (hint) => ` Try "${hint}".`,
    done: 'Done.',
    sent: 'I have asked the device to do that.',
    hello: 'Hello.',
    notUnderstood: 'That is not a command I know, so I changed nothing.',
    noTools: 'I hear you, but this device has announced nothing that I can control.',
  },
  zh: {
    state(thing, value) {
      const level = isPercentage(thing) ? `现在是${value}%` : `现在是${value}`;
      return `${nameOf(thing, 'zh')}${value === true ? '已打开' : value === false ? '已关闭' : level}。`;
    },
    unreported: (thing) => `设备没有报告${nameOf(thing, 'zh')}的状态。`,
    failed: (reason) => `没有成功：${reason}。`,
    suggest: (hint) => `可以试试“${hint}”。`,
    done: '已完成。',
    sent: '已向设备发出指令。',
    hello: '你好。',
    notUnderstood: '这不是我会的指令，所以没有做任何操作。',
    noTools: '收到了，但这台设备没有提供我能控制的功能。',
  },
};
