import { testDialect } from './suite.ts';

testDialect('xiaozhi');
