/** Writes the JSON Schemas in device/ from the zod schemas. A test fails when they differ. */
import { writeFileSync } from 'node:fs';
import { packageFile } from '../src/core/package-file.ts';
import { profileJsonSchema } from '../src/profile/json-schema.ts';
import { scenarioJsonSchema } from '../src/rig/scenario/json-schema.ts';

writeFileSync(packageFile('device/profile.schema.json'), profileJsonSchema());
writeFileSync(packageFile('device/scenario.schema.json'), scenarioJsonSchema());
