import { testDialect } from './suite.ts';

testDialect('joyinside');
