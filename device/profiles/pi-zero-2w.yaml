# Raspberry Pi Zero 2 W, wired as in ../wiring.svg. Remove what you have not connected.
#
# Add to /boot/firmware/config.txt and reboot:
#   # Outputs are off from early in the boot, and are let go if the process is killed
#   gpio=17,26,27=op,dl
#   gpio=6=op,dh,pu
#   dtparam=strict_gpiod
#   # Analogue sound would take both PWM channels
#   dtparam=audio=off
#   # PWM channel 0 on GPIO 12 and channel 1 on GPIO 13
#   dtoverlay=pwm-2chan,pin=12,func=4,pin2=13,func2=4
#
# Then check the board with: voxpin doctor --profile pi-zero-2w.yaml

# Set a broker. Without one the offline speech engines run on the board, which is a tight fit in its 512 MB.
# broker: mqtts://broker.example.com
# username: kitchen
# password: ${MQTT_PASSWORD}

# A USB speakerphone is seldom the default card: put the names that `voxpin doctor` lists here.
audio: { mic: default, speaker: default, listen: vad }

gpio: pinctrl-bcm2835
actuators:
  light: { type: switch, line: 17 } # pin 11
  fan: { type: switch, line: 27, safeOnLinkLoss: true } # pin 13
  door: { type: pulse, line: 6, activeLow: true, pulseMs: 500 } # pin 31
  brightness: { type: dimmer, pwm: 0 } # pin 32
  blind: { type: servo, pwm: 1 } # pin 33
inputs:
  talk: { type: button, line: 23, action: talk } # pin 16
  mute: { type: button, line: 24, action: mute } # pin 18
  window_open: { type: sensor, line: 25, bias: pull-up } # pin 22
statusLed: { line: 26 } # pin 37
commands:
  open_door: { set: door, to: on, phrases: [open the door] }
