import type { Tool } from '../../src/protocol/offer.ts';

/** A device, what is said to it, and what must then be run. All of it is model-written and model-labelled. */
export interface SentenceSet {
  readonly voices: readonly string[];
  readonly tools: readonly Tool[];
  /** Each sentence with its command, as "NAME" or "NAME VALUE". */
  readonly commands: readonly (readonly [string, string])[];
  /** None of these may move anything. */
  readonly nearMisses: readonly string[];
  /** The speakers of the Free Spoken Digit Dataset that belong to this set. */
  readonly speakers: readonly string[];
  /** What follows the wake phrase, and talk that must not wake. */
  readonly afterWake: readonly string[];
  readonly notWake: readonly string[];
}

export function switchTool(name: string, aliases: string[] = []): Tool {
  return { name: `set_${name}`, aliases, inputSchema: { type: 'object', properties: { value: { type: 'boolean' } } } };
}

export function levelTool(name: string, maximum = 100, minimum = 0): Tool {
  const value = { type: 'number', minimum, maximum };
  return { name: `set_${name}`, inputSchema: { type: 'object', properties: { value } } };
}

export function phraseTool(name: string, ...phrases: string[]): Tool {
  return { name, phrases, inputSchema: { type: 'object' } };
}

/** The device that runs without a profile. */
export const DEFAULT_TOOLS: readonly Tool[] = [
  switchTool('light'),
  switchTool('fan'),
  levelTool('brightness'),
  levelTool('volume'),
  phraseTool('get_state'),
];

export const WAKE_PHRASE = 'hey computer';

function list(text: string): string[] {
  return text.split(/[;\n]/).flatMap((item) => item.trim() || []);
}

function pairs(text: string): [string, string][] {
  return list(text).map((item) => item.split(' = ') as [string, string]);
}

export const TUNING: SentenceSet = {
  voices: ['slt', 'rms', 'kal16'],
  tools: [...DEFAULT_TOOLS, switchTool('desk_lamp'), levelTool('servo', 180), phraseTool('open_door', 'open the door')],
  commands: pairs(`
    turn on the light = set_light true; turn off the light = set_light false; turn on the fan = set_fan true
    turn off the fan = set_fan false; switch on the light = set_light true; switch off the fan = set_fan false
    turn the light on = set_light true; turn the light off = set_light false; turn the fan on = set_fan true
    please turn the fan off = set_fan false; turn on the desk lamp please = set_desk_lamp true
    switch the desk lamp off = set_desk_lamp false; turn off the lights = set_light false; open the door = open_door
    please open the door = open_door; is the light on = get_state; is the fan on = get_state
    what is the volume = get_state; volume up = increase_volume_default; turn down the volume = decrease_volume_default
    turn the brightness up = increase_brightness_default; brightness down = decrease_brightness_default
    set brightness to 50 = set_brightness 50; set the brightness to 15 percent = set_brightness 15
    set brightness to 0 = set_brightness 0; set the brightness to 100 percent = set_brightness 100
    set brightness to 72 = set_brightness 72; set brightness to 8 percent = set_brightness 8
    set volume to 30 = set_volume 30; set the volume to 13 = set_volume 13; set volume to 2 = set_volume 2
    set the volume to 65 percent = set_volume 65; set volume to 80 percent = set_volume 80
    set the volume to 41 = set_volume 41; set the servo to 90 degrees = set_servo 90; set servo to 19 = set_servo 19
    set the servo to 135 degrees = set_servo 135; set brightness to 20 = set_brightness 20
    turn on fan = set_fan true; turn off light = set_light false`),
  nearMisses: list(`
    turn on the oven; turn off the oven; turn on the radio; turn on the heater; turn off the alarm; turn on the tap
    turn on the night; turn on the van; turn off the phone; turn on the line; turn on the lamp; turn the car on
    turn on the fire; turn on the kitchen light; turn off the fan heater; turn on the flight; turn on the plan
    do not turn on the light; don't turn on the light; never turn off the fan; please don't turn the fan on
    do not open the door; don't set the volume to 50; no turn on the light; turn on the light not the fan
    the light is on; the fan is off; I turned on the light; who turned off the light; did you turn on the fan
    why is the light on; turn on the light tomorrow; turn off the fan in ten minutes; should I turn on the light
    turn on; turn the light; the light; light; turn around; turn right at the light; turn left; call my mother
    what time is it; open the drawer; open the window; close the door; the door is open; set the table
    set the timer to 50; set the oven to 90 degrees; set brightness to banana; set the volume to 500
    set the volume; volume; hurry up; calm down; turn up the heat; good morning; he is a fan of the light show
    turn off the fun; turn on the pan; turn on the right; turn on a dime; stop; yes; leave the light on`),
  speakers: ['george', 'jackson', 'lucas'],
  afterWake: ['', ...list('turn on the light; set the volume to 40; what time is it; is the fan on; open the door')],
  notWake: list(`
    computer; hey; hey come here; my computer is slow; hey commuter; they compute it; hey Peter; a computer
    hey can you do that; take the computer; he can pay later; hey come to dinner; I said hey computer`),
};

/** Written before any tuning, with other voices, things and speakers, and scored only once the tuning was over. */
export const HELD_OUT: SentenceSet = {
  voices: ['slt', 'rms', 'awb', 'kal16'],
  tools: [
    ...DEFAULT_TOOLS,
    switchTool('pump'),
    switchTool('heater', ['radiator']),
    switchTool('porch_light'),
    switchTool('relay_2'),
    levelTool('arm', 180),
    phraseTool('feed', 'feed the cat'),
    phraseTool('ring', 'ring the bell'),
  ],
  commands: pairs(`
    turn on the pump = set_pump true; turn off the pump = set_pump false; switch on the heater = set_heater true
    turn the heater off = set_heater false; turn on the radiator = set_heater true
    turn on the porch light = set_porch_light true; switch the porch light off = set_porch_light false
    turn on relay 2 = set_relay_2 true; please turn off relay 2 = set_relay_2 false
    please turn on the light = set_light true; switch off the light = set_light false
    switch the light on please = set_light true; switch on the fan = set_fan true; turn the fan off = set_fan false
    turn off the fan please = set_fan false; turn the lights on = set_light true; feed the cat = feed
    ring the bell please = ring; is the pump on = get_state; is the heater off = get_state
    what is the brightness = get_state; volume down = decrease_volume_default
    turn the volume up = increase_volume_default; turn up the brightness = increase_brightness_default
    decrease the brightness = decrease_brightness_default; set brightness to 40 = set_brightness 40
    set brightness to 14 = set_brightness 14; set the brightness to 75 percent = set_brightness 75
    set brightness to 5 = set_brightness 5; set the brightness to 99 = set_brightness 99
    set brightness to 60 percent = set_brightness 60; set volume to 16 = set_volume 16
    set the volume to 70 = set_volume 70; set the volume to 25 percent = set_volume 25
    please set volume to 10 = set_volume 10; set volume to 83 = set_volume 83; set the volume to 100 = set_volume 100
    set the arm to 45 degrees = set_arm 45; set arm to 120 = set_arm 120; set the arm to 180 degrees = set_arm 180`),
  nearMisses: list(`
    turn on the stove; turn off the television; switch on the kettle; turn on the music; turn the water off
    turn off the engine; turn on the printer; switch off the fridge; turn on the garden light; turn on the lamp
    turn on the speaker; turn off the meter; turn on the pipe; turn on the kite; turn off the fence; turn on relay 3
    do not turn off the pump; don't switch on the heater; never turn on the light; please do not turn off the light
    don't turn the fan off; do not feed the cat; I do not want to turn on the fan; you must not ring the bell
    don't turn the volume up; do not set brightness to 40; the pump is on; the light is off; the heater was on
    she switched off the light; when did you turn on the pump; how do I turn on the heater; is it time to feed the cat
    turn on the heater at six; turn off the light if I leave; switch on; the fan; turn it on; feed the dog
    ring the bank; set the alarm to 7; set the temperature to 20 degrees; set brightness to maximum
    set the arm to 300 degrees; turn down the offer; the volume is up; switch to the news; play some music
    what a lovely day; thank you very much; turn over the page; return the light; burn off the fat; no`),
  speakers: ['nicolas', 'theo', 'yweweler'],
  afterWake: ['', ...list('turn off the pump; feed the cat; please turn the fan on; tell me a joke; volume up')],
  notWake: list(`
    the computer is on; hey come back; hey what's up; say computer science; hey consumer; he computed it
    hey conductor; okay then; a commuter train; pay the tutor; hey there Rupert; have you seen my computer`),
};
