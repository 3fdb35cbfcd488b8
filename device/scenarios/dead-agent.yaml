name: the device gives up on a dead agent and works once it is back
steps:
  - fault: { agent: dead }
  - type: turn on the fan
  - expect: { error: reply_timeout, within: 16s }
  - expect: { state: idle, within: 1s }
  - never: { actuator: fan }

  - heal:
  - type: turn on the fan
  - expect: { actuator: fan, value: on, within: 2s }
