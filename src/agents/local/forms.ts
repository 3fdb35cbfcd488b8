import type { Tool } from '../../protocol/offer.ts';
import { isPercentage, type Thing, thingsOf } from './things.ts';
import { englishNumbers, type Lang, langOf, MAX_SPOKEN_NUMBER, numberOf, spelled, tokensOf } from './words.ts';

/** What a sentence asks for, put together from its slots. */
export interface Meaning {
  readonly act?: 'set' | 'increase' | 'decrease' | 'ask' | 'run' | 'help';
  readonly thing?: Thing;
  readonly value?: boolean | number;
  readonly command?: string;
}

export interface Slot {
  /** What a recogniser listens for. */
  readonly wordings: readonly string[];
  /** What these tokens mean here, or undefined if they do not fill the slot. */
  read(tokens: readonly string[]): Meaning | undefined;
}

/** One shape of sentence. Both the grammar for speech and the understanding of text come from these. */
export type Form = readonly Slot[];

type Choice = readonly [wording: string, meaning: Meaning];

function choice(choices: Iterable<Choice>): Slot {
  const meanings = new Map(Array.from(choices, ([wording, meaning]) => [spelled(tokensOf(wording)), meaning]));
  return { wordings: [...meanings.keys()], read: (tokens) => meanings.get(spelled(tokens)) };
}

/** Each key lists wordings, separated by `|`. */
function meanings(table: Record<string, Meaning>): Slot {
  return choice(
    Object.entries(table).flatMap(([list, meaning]) => list.split('|').map((wording): Choice => [wording, meaning])),
  );
}

function words(list: string, meaning: Meaning = {}): Slot {
  return meanings({ [list]: meaning });
}

/** Reads any number, so that the device can say why it is out of range, but listens only for those in range. */
function number(things: readonly Thing[]): Slot {
  const upTo = (limit: number): string[] =>
    Array.from({ length: Math.min(limit, MAX_SPOKEN_NUMBER) + 1 }, (_, value) => englishNumbers(value)).flat();
  const negative = upTo(Math.max(0, ...things.map(({ minimum }) => -minimum))).slice(1);
  return {
    wordings: [...upTo(Math.max(0, ...things.map(({ maximum }) => maximum))), ...negative.map((n) => `minus ${n}`)],
    read(tokens) {
      const value = numberOf(tokens);
      return value === undefined ? undefined : { act: 'set', value };
    },
  };
}

/** A name belongs to the thing that has it as its first. Any other name that two things share belongs to neither. */
function owners(things: readonly Thing[], lang: Lang): [name: string, owner: Thing][] {
  const claims = new Map<string, Set<Thing>>();
  for (const thing of things) {
    for (const name of thing.names[lang]) claims.set(name, (claims.get(name) ?? new Set()).add(thing));
  }
  return [...claims].flatMap(([name, claimants]): [string, Thing][] => {
    const [owner, rival] = [...claimants].filter((thing) => claimants.size === 1 || thing.names[lang][0] === name);
    return owner && !rival ? [[name, owner]] : [];
  });
}

const ON: Meaning = { act: 'set', value: true };
const OFF: Meaning = { act: 'set', value: false };
const UP: Meaning = { act: 'increase' };
const DOWN: Meaning = { act: 'decrease' };
const ASK: Meaning = { act: 'ask' };
const HELP: Meaning = { act: 'help' };

/** The slots that depend on the device. */
interface Vocabulary {
  readonly switchable: Slot;
  readonly twoState: Slot;
  readonly stepped: Slot;
  readonly anything: Slot;
  readonly percentage: Slot;
  readonly percent: Slot;
  readonly angle: Slot;
  readonly degrees: Slot;
}

function vocabulary(things: readonly Thing[], lang: Lang): Vocabulary {
  const named = owners(things, lang);
  const names = (suits: (thing: Thing) => boolean): Slot =>
    choice(named.filter(([, thing]) => suits(thing)).map(([name, thing]) => [name, { thing }]));
  const isAngle = (thing: Thing): boolean => thing.kind === 'level' && !isPercentage(thing);
  const isStepped = ({ kind, id }: Thing): boolean => kind === 'level' && (id === 'volume' || id === 'brightness');
  const isDimmer = (thing: Thing): boolean => isPercentage(thing) && !isStepped(thing);
  return {
    switchable: names((thing) => thing.kind === 'switch' || thing.kind === 'absent' || isDimmer(thing)),
    twoState: names((thing) => thing.kind !== 'level' || isDimmer(thing)),
    stepped: names(isStepped),
    anything: names(() => true),
    percentage: names(isPercentage),
    percent: number(things.filter(isPercentage)),
    angle: names(isAngle),
    degrees: number(things.filter(isAngle)),
  };
}

function english(slots: Vocabulary): Form[] {
  const the = words('|the');
  const turn = words('turn|switch');
  const onOff = meanings({ on: ON, off: OFF });
  const upDown = meanings({ up: UP, down: DOWN });
  return [
    [turn, onOff, the, slots.switchable],
    [turn, the, slots.switchable, onOff],
    [words('set'), the, slots.percentage, words('to'), slots.percent, words('|percent|%')],
    [words('set'), the, slots.angle, words('to'), slots.degrees, words('|degrees|°')],
    [words('turn'), upDown, the, slots.stepped],
    [words('|turn|turn the'), slots.stepped, upDown],
    [meanings({ increase: UP, decrease: DOWN }), the, slots.stepped],
    [words('is|are', ASK), the, slots.twoState, words('on|off|open|closed')],
    [words("what is|what's", ASK), the, slots.anything],
    [words('hello|help|what can you do', HELP)],
  ];
}

function chinese(slots: Vocabulary): Form[] {
  const take = words('|把|将');
  const onOff = meanings({ '打开|开启|开|开开': ON, '关闭|关掉|关上|关|关了': OFF });
  const setTo = words('调到|调至|调成|调为|调节到|调整到|设为|设成|设到|设置为|设置成|设置到|转到');
  const upDown = meanings({ '调高|调大|调亮|提高|增大|增加|加大': UP, '调低|调小|调暗|降低|减小|减少': DOWN });
  const aBit = words('|点|一点|一些');
  const now = words('|现在');
  return [
    [onOff, words('|一下'), slots.switchable],
    [take, slots.switchable, words('打开|开启|开开', ON)],
    [take, slots.switchable, words('关闭|关掉|关上', OFF)],
    [words('把|将'), slots.switchable, onOff],
    [take, slots.percentage, setTo, words('|百分之'), slots.percent, words('|%')],
    [take, slots.angle, setTo, slots.degrees, words('|度|°')],
    [upDown, aBit, slots.stepped],
    [take, slots.stepped, upDown, aBit],
    [slots.stepped, meanings({ '大|高': UP, '小|低': DOWN }), words('点|一点|一些')],
    [now, slots.twoState, now, words('|是'), words('开着|关着|开了|关了|亮着|打开了'), words('吗|的吗|没有|没', ASK)],
    [now, slots.anything, now, words('是多少|多少|的状态|状态', ASK)],
    [words('你好|帮助|你能做什么|你会做什么', HELP)],
  ];
}

const LANGUAGES = {
  en: { forms: english, before: '|please', after: '|please' },
  zh: { forms: chinese, before: '|请|帮我|请帮我|麻烦', after: '|吧|一下|谢谢' },
};

/** The forms that this device's tools allow. The tools' own phrases come first, and so win over the built-in forms. */
export function formsFor(tools: readonly Tool[], lang: Lang): Form[] {
  const { forms, before, after } = LANGUAGES[lang];
  const phrases = tools.flatMap(({ name, phrases = [] }) =>
    phrases
      .filter((phrase) => langOf(phrase) === lang && tokensOf(phrase).length > 0)
      .map((phrase): Choice => [phrase, { act: 'run', command: name }]),
  );
  return [[choice(phrases)], ...forms(vocabulary(thingsOf(tools), lang))]
    .filter((form) => form.every(({ wordings }) => wordings.length > 0))
    .map((form) => [words(before), ...form, words(after)]);
}
