# This one needs only what shows on the wire, so it also runs against other firmware:
#   voxpin test any-device.yaml --broker mqtt://localhost --client-id my-board
name: a device obeys commands and refuses unknown ones
steps:
  - command: { name: set_light, params: { value: true } }
  - expect: { actuator: light, value: on, within: 2s }
  - check: { actuator: fan, value: off }

  - command: self_destruct
  - expect: { command: self_destruct, ok: false, within: 2s }

  - command: { name: set_light, params: { value: false } }
  - expect: { actuator: light, value: off, within: 2s }
