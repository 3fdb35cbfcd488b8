// The least that any MQTT.js program does.
import mqtt from 'mqtt';

mqtt.connect(process.argv[2]).on('connect', () => console.log('connected'));
