import * as z from 'zod';
import { scenarioSchema } from './schema.ts';

/** The scenario's JSON Schema, for editors. */
export function scenarioJsonSchema(): string {
  const schema = z.toJSONSchema(scenarioSchema, {
    target: 'draft-7',
    io: 'input',
    override({ jsonSchema }) {
      const { shorthand, description, ...long } = jsonSchema;
      if (!shorthand) return;
      for (const key of ['shorthand', ...Object.keys(long)]) delete jsonSchema[key];
      jsonSchema.anyOf = [{ type: 'string' }, long];
    },
  });
  return `${JSON.stringify(schema, null, 2)}\n`;
}
