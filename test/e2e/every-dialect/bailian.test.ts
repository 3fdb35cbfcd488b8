import { testDialect } from './suite.ts';

testDialect('bailian');
