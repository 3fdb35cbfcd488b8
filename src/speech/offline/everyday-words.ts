function list(text: string): string[] {
  return text.trim().split(/\s+/);
}

/** Words that turn a command into something else: a negation, a question or a report. */
export const SPOILERS = list("not don't no never can't won't is was did i he she who why if");

/** Words that hold a command together. Nobody says a like-sounding noun in their place. */
export const FRAME_WORDS = list(`
  a the to and please turn switch set is are what what's can could would will you do on off out up down open close
  increase decrease percent degrees minus hey now just all in it of for me my power put
`);

/** What a speaker may say in place of a number. */
export const LEVELS = list(`
  auto bright brighter cool dark darker default dim full half high higher loud louder low lower max maximum medium
  minimum mute night normal quiet quieter silent soft softer warm
`);

/** What a speaker may say in place of a name. Each is in the dictionary, or it would load the synthesiser. */
export const EVERYDAY_WORDS = list(`
  activate air alarm answer apple arm auto baby back bad bag ball band bank bar bath battery beam bean bear bed beer
  bell belt bench bike bill bin bird bit bite black blade blanket blender blind block blow blue board boat body
  boiler bone book boot bottle bowl box boy brain brake bread bridge bright brighter brush bug bulb bump burn burner
  bus butter button cab cable cake call camera can candle cap car card carpet cart case cash cat chain chair channel
  charger check child city class clock cloud coat code coffee cold computer connect cook cooker cool cooler cord
  corner counter cover cow crane cup current curtain dad dark darker date day deactivate deck default desk dial dim
  dinner disable disarm disconnect dish display doctor dog door dot drain drawer dream dress drill drink drive drum
  dryer duck dump earth egg enable end engine eye face fall fan farm fast fat father faucet fax feed feeder feet
  fence field fight file film filter find fine fire fish flag flame flash flight floor flow flower fly fog food foot
  fork form fountain frame freezer fridge friend front full fun furnace fuse game garage garden gas gate gear get
  girl glass go gold grass green grill ground guard guitar gun hair half hall hand hat head heart heat heater height
  high higher hill hit hole home hood hook horn horse hose hot house ice iron jam jet job juice jump kettle key kid
  king kitchen kite knife ladder lake lamp land lane laptop laser last late law lawn lead learn leave left leg
  letter lid lie life lift light like lime line link list load lock log look lot loud louder love low lower machine
  mail main man map mat match max maximum meat medium message meter mic microwave might milk mind mine minimum
  mirror mixer mode modem money monitor moon mother motor mouse movie music mute name net news night noise normal
  note nut offer oil oven pad page pain paint pan panel paper park part party path pen pet phone piano picture pie
  pin pipe place plan plane plant plate play player plug point pool port pot power press printer pump quiet quieter
  radio rain ramp range rate read red rest return ride right ring river road robot rock roof room rope router run
  safe sand sauna saw scale scanner screen sea seat sensor server shade shed sheet ship shoe shop shore show shower
  shut side sight sign signal silent sink siren site sky sleep slide slow smoke snow socket soft softer song sound
  speaker speed spray sprinkler stand star start station steam stereo stop store stove street sun system table
  tablet tank tap tape tea television tent test text that thing this tide tight time timer toaster toilet tone tool
  top torch town toy track train tram tray tree truck tube tv unlock vacuum value valve van vent video view
  voice wall war warm wash washer watch water wave way weather web wheel white wind window wine wing wire wood word
  work world yard zone
`);

const OPPOSITES = [
  'start stop',
  'lock unlock',
  'enable disable',
  'arm disarm',
  'mute unmute',
  'activate deactivate',
  'increase decrease',
  'connect disconnect',
].map(list);

/** The opposite of a word, if it sounds much like it. */
export function oppositeOf(word: string): string | undefined {
  return OPPOSITES.find((pair) => pair.includes(word))?.find((other) => other !== word);
}
