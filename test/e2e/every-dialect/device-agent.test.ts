import { testDialect } from './suite.ts';

testDialect('device-agent');
