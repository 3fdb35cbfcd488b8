import type { End } from '../../conversation/command.ts';
import type { ActuatorValue } from '../../core/events.ts';
import { nameOf, stateWordOf } from './names.ts';
import type { Range } from './parameters.ts';
import { spokenReading } from './quantities.ts';
import { isOpening, isPercentage, type Thing } from './things.ts';
import type { Lang } from './words.ts';

/** What is so of a thing. `opens` asks for "open" and "closed" in place of "on" and "off". */
interface Report {
  readonly thing: Thing;
  readonly value: ActuatorValue;
  readonly opens?: boolean;
  readonly end?: End;
}

export interface Replies {
  state(report: Report): string;
  /** For a command whose time the thing's own limit cuts short. */
  limited(thing: Thing, end: End): string;
  allSwitched(count: number, on: boolean): string;
  pulsed(thing: Thing): string;
  unreported(thing: Thing): string;
  /** For a sensor whose reading failed or is old. */
  unknown(thing: Thing): string;
  unsensed(thing: Thing): string;
  which(things: readonly Thing[]): string;
  whether(things: readonly Thing[]): string;
  cannot(thing: Thing): string;
  untimed(thing: Thing): string;
  badDuration(range: Range): string;
  outOfRange(thing: Thing, range: Range): string;
  failed(refusal: { code: string; error: string }): string;
  suggest(hint: string): string;
  readonly separator: string;
  readonly done: string;
  readonly sent: string;
  readonly hello: string;
  readonly okay: string;
  readonly welcome: string;
  readonly noSuchThing: string;
  readonly notUnderstood: string;
  readonly noTools: string;
}

/** A reply names at most this many things, and counts any more. */
export const MAX_NAMED = 4;

/** Whole hours, whole minutes and seconds, without those that are 0. */
function partsOf(ms: number, units: readonly [string, string, string]): [number, string][] {
  const amounts = [Math.floor(ms / 3_600_000), Math.floor(ms / 60_000) % 60, Math.round(ms % 60_000) / 1000];
  return amounts.flatMap((amount, at): [number, string][] => (amount > 0 ? [[amount, units[at] ?? '']] : []));
}

/** Whether a thing with this value is open, where that is the way to speak of it. */
function isOpen({ thing, value, opens }: Report): boolean | undefined {
  const word = thing.isSensor ? stateWordOf(thing) : undefined;
  if (word === 'closed' || word === 'shut') return !value;
  if (word) return word.startsWith('open') ? Boolean(value) : undefined;
  return opens || (thing.isSensor && isOpening(thing)) ? Boolean(value) : undefined;
}

const the = (thing: Thing): string => `the ${nameOf(thing, 'en')}`;
const The = (thing: Thing): string => `The ${nameOf(thing, 'en')}`;

function englishTime(ms: number): string {
  const parts = partsOf(ms, ['hour', 'minute', 'second']);
  return parts.map(([amount, unit]) => `${amount} ${unit}${amount === 1 ? '' : 's'}`).join(' ');
}

function englishList(things: readonly Thing[], conjunction: string): string {
  return things
    .map(the)
    .join(', ')
    .replace(/, (?=[^,]*$)/, ` ${conjunction} `);
}

function englishState(report: Report): string {
  const { thing, value } = report;
  if (thing.unit !== undefined) return spokenReading(Number(value), thing.unit, 'en');
  if (typeof value === 'number') return `at ${value}${thing.level && isPercentage(thing.level) ? ' percent' : ''}`;
  const open = isOpen(report);
  if (open !== undefined) return open ? 'open' : 'closed';
  const word = thing.isSensor ? stateWordOf(thing) : undefined;
  if (word && word !== 'on') return value ? word : `not ${word}`;
  return value ? 'on' : 'off';
}

const english: Replies = {
  state(report) {
    const { thing, end } = report;
    const verb = /[^su]s$/.test(the(thing)) ? 'are' : 'is';
    const time = end
      ? ` for ${englishTime(end.afterMs)}${end.early ? ', which is as long as its limit allows' : ''}`
      : '';
    return `${The(thing)} ${verb} ${englishState(report)}${time}.`;
  },
  limited: (thing, { afterMs }) => `The limit on ${the(thing)} will end that after ${englishTime(afterMs)}.`,
  allSwitched: (count, on) => `All ${count} are ${on ? 'on' : 'off'}.`,
  pulsed: (thing) => `I triggered ${the(thing)}.`,
  unreported: (thing) => `The device did not tell me about ${the(thing)}.`,
  unknown: (thing) => `${The(thing)} is unknown, because its sensor gives no reading.`,
  unsensed: (thing) => `I cannot tell, because ${the(thing)} has no sensor.`,
  which: (things) =>
    things.length > MAX_NAMED
      ? `There are ${things.length} of those. Which one do you mean?`
      : `Do you mean ${englishList(things, 'or')}?`,
  whether: (things) =>
    `Do you mean ${things.length > MAX_NAMED ? `all ${things.length} things` : englishList(things, 'and')}?`,
  cannot: (thing) => `${The(thing)} cannot do that, so I changed nothing.`,
  untimed: (thing) => `This device cannot time ${the(thing)}, so I changed nothing.`,
  badDuration: ({ minimum, maximum }) =>
    `The time must be from ${englishTime(minimum) || 0} to ${englishTime(maximum)}, so I changed nothing.`,
  outOfRange: (thing, { minimum, maximum }) => `${The(thing)} takes ${minimum} to ${maximum}, so I changed nothing.`,
  failed: ({ error }) => `That did not work: ${error.replace(/\.$/, '')}.`,
  suggest: (hint) => ` Try "${hint}".`,
  separator: ' ',
  done: 'Done.',
  sent: 'I have asked the device to do that.',
  hello: 'Hello.',
  okay: 'Okay.',
  welcome: 'You are welcome.',
  noSuchThing: 'I do not know which thing you mean, so I changed nothing.',
  notUnderstood: 'That is not a command I know, so I changed nothing.',
  noTools: 'I hear you, but this device has announced nothing that I can control.',
};

const name = (thing: Thing): string => nameOf(thing, 'zh');
const chineseTime = (ms: number): string => partsOf(ms, ['小时', '分钟', '秒']).flat().join('');

function chineseState(report: Report): string {
  const { thing, value } = report;
  if (thing.unit !== undefined) return `是${spokenReading(Number(value), thing.unit, 'zh')}`;
  if (typeof value === 'number') return `现在是${value}${thing.level && isPercentage(thing.level) ? '%' : ''}`;
  if (!thing.isSensor) return value ? '已打开' : '已关闭';
  const open = isOpen(report);
  if (open === undefined) return value ? '已触发' : '未触发';
  return open ? '开着' : '关着';
}

/** The device gives its reasons in English, so those that keep an output safe are put in Chinese first. */
const CHINESE_REASONS: ReadonlyMap<string, string> = new Map([
  ['interlock', '与它互锁的设备还开着'],
  ['min_off', '它刚关闭，需要再等一会儿'],
  ['held', '保护条件还没有解除'],
]);

const chinese: Replies = {
  state(report) {
    const { thing, end } = report;
    const time = end ? `，${end.early ? '受时长上限所限，只能' : ''}持续${chineseTime(end.afterMs)}` : '';
    return `${name(thing)}${chineseState(report)}${time}。`;
  },
  limited: (thing, { afterMs }) => `受时长上限所限，${name(thing)}只能持续${chineseTime(afterMs)}。`,
  allSwitched: (count, on) => `${count}个设备都已${on ? '打开' : '关闭'}。`,
  pulsed: (thing) => `已触发${name(thing)}。`,
  unreported: (thing) => `设备没有报告${name(thing)}的状态。`,
  unknown: (thing) => `${name(thing)}未知，因为传感器没有读数。`,
  unsensed: (thing) => `${name(thing)}没有传感器，所以无法判断。`,
  which: (things) =>
    things.length > MAX_NAMED
      ? `这样的设备有${things.length}个，你是指哪一个？`
      : `你是指${things.map(name).join('还是')}？`,
  whether: (things) =>
    `你是指${things.length > MAX_NAMED ? `全部${things.length}个设备` : things.map(name).join('、')}吗？`,
  cannot: (thing) => `${name(thing)}不支持这个操作，所以没有做任何操作。`,
  untimed: (thing) => `这台设备不能给${name(thing)}定时，所以没有做任何操作。`,
  badDuration: ({ minimum, maximum }) =>
    `时长必须在${chineseTime(minimum) || 0}到${chineseTime(maximum)}之间，所以没有做任何操作。`,
  outOfRange: (thing, { minimum, maximum }) => `${name(thing)}的范围是${minimum}到${maximum}，所以没有做任何操作。`,
  failed: ({ code, error }) =>
    `没有成功：${CHINESE_REASONS.has(code) ? `${CHINESE_REASONS.get(code)}（${error}）` : error}。`,
  suggest: (hint) => `可以试试“${hint}”。`,
  separator: '',
  done: '已完成。',
  sent: '已向设备发出指令。',
  hello: '你好。',
  okay: '好的。',
  welcome: '不客气。',
  noSuchThing: '我不知道你指的是哪个设备，所以没有做任何操作。',
  notUnderstood: '这不是我会的指令，所以没有做任何操作。',
  noTools: '收到了，但这台设备没有提供我能控制的功能。',
};

export const REPLIES: Readonly<Record<Lang, Replies>> = { en: english, zh: chinese };
