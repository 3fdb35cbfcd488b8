name: in noise and echo the device obeys its user and not itself
agent:
  answers:
    - when: turn on the fan
      commands: [{ name: set_fan, params: { value: on } }]
      reply: Next you could say, turn on the light.
steps:
  - fault: { noise: 25dB, echo: 50% }
  - wait: 2s
  - say: turn on the fan
  - expect: { heard: turn on the fan, within: 4s }
  - expect: { playback: { min: 1s } }
  - never: { heard: {}, for: 3s }
