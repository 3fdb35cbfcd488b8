import { testDialect } from './suite.ts';

testDialect('esphome');
