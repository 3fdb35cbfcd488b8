function list(text: string): string[] {
  return text.trim().split(/\s+/);
}

/** Words that turn a command into something else when they come before it. */
export const SPOILERS = list("not don't no never can't won't is was did i you he she who why if");

/** Words that hold a command together. Nobody says a like-sounding noun in their place. */
export const FRAME_WORDS = list(`
  a the to and please turn switch set is are what what's can you do on off up down open close closed increase decrease
  percent degrees minus
`);

/** Words that come before the name of a thing. */
export const DETERMINERS = list('the a an my some');

/** What a speaker may say in place of "on" or "off". */
export const DIRECTIONS = list('up down in');

export const NUMBERS = list(`
  zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen seventeen
  eighteen nineteen twenty thirty forty fifty sixty seventy eighty ninety hundred
`);

/** Words of a phrase whose opposite sounds much like them. */
export const OPPOSITES = [
  'start stop',
  'lock unlock',
  'enable disable',
  'arm disarm',
  'mute unmute',
  'activate deactivate',
  'increase decrease',
  'connect disconnect',
].map(list);

/** Numbers that differ only in their faint last sound. */
export const TWINS = [
  'thirteen thirty',
  'fourteen forty',
  'fifteen fifty',
  'sixteen sixty',
  'seventeen seventy',
  'eighteen eighty',
  'nineteen ninety',
].map(list);

/** What a speaker may say in place of a number. */
export const LEVELS = list(`
  auto bright brighter cool dark darker default dim full half high higher loud louder low lower max maximum medium
  minimum mute night normal off quiet quieter silent soft softer warm
`);

/** The things that people most often ask of a device that lacks them. */
export const USUAL_THINGS = list('alarm door fan heater lamp light oven phone radio tv it that this');

/** What a speaker may well name in place of a thing that the grammar knows. */
export const LIKELY_NOUNS = list(`
  air alarm arm bath battery beam bell belt bike blanket blender blind boiler brake bulb burner cable camera candle
  car charger clock coffee computer cooker cooler curtain desk display door drain drawer drill dryer engine fan faucet
  fax feeder fence filter fire flame flash flight fountain freezer fridge furnace fuse game garage gas gate grill heat
  heater hood horn hose iron kettle kite lamp laptop laser lift light line lock machine meter mic microwave mixer
  modem monitor motor mouse movie music news night oven pan phone piano pipe plan plant player plug pool pot power
  printer pump radio robot router sauna saw scale scanner screen sensor server shade shower sign sink siren socket
  sound speaker spray sprinkler steam stereo stove system tablet tank tap television timer toaster torch toy train
  truck tv vacuum valve van vent video washer watch water window
`);

/** What a speaker is less likely to say there. */
export const OTHER_WORDS = list(`
  answer apple baby back bad bag ball band bank bar bean bear bed beer bench bill bin bird bit bite black blade block
  blow blue board boat body bone book boot bottle bowl box boy brain bread bridge bright brush bug bump burn bus
  butter button cab cake call can cap card carpet cart case cash cat chain chair channel check child city class
  cloud coat code cold cook cord corner counter cover cow crane cup current dad dark date day deck dial dinner dish
  doctor dog dot dream dress drink drive drum duck dump earth egg end eye face fall farm fast fat father feed feet
  field fight file film find fine fish flag floor flow flower fly fog food foot fork form frame friend front fun
  garden gear get girl glass go gold grass green ground guard guitar gun hair hall hand hat head heart height hill hit
  hole home hook horse hot house ice jam jet job juice jump key kid king kitchen knife ladder lake land lane last late
  law lawn lead learn leave left leg letter lid lie life like lime link list load log look lot loud love mail main man
  map mat match meat message might milk mind mine mirror mode money moon mother name net noise note nut offer oil pad
  page pain paint panel paper park part party path pen pet picture pie pin place plane plate play point port press
  rain ramp range rate read red rest return ride right ring river road rock roof room rope run safe sand sea seat shed
  sheet ship shoe shop shore show shut side sight signal site sky sleep slide slow smoke snow song speed stand star
  start station stop store street sun table tape tea tent test text thing tide tight time toilet tone tool top town
  track tram tray tree tube value view voice wall war warm wash wave way weather web wheel white wind wine wing wire
  wood word work world yard zone
`);
