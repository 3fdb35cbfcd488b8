import { testDialect } from './suite.ts';

testDialect('emqx');
