import * as z from 'zod';
import type { HttpClient } from '../../core/http.ts';
import { urlUnder } from '../../core/http-api.ts';
import { parseAnswer } from '../http-client.ts';

export const modelList = z.object({
  data: z.tuple([z.object({ id: z.string() }, 'there is no model: name one as agent.model')], z.unknown()),
});

/** People paste the URL of the endpoint as often as that of the API. */
export function openaiBase(url: string): URL {
  const base = new URL(url);
  base.pathname = base.pathname.replace(/\/chat\/completions\/?$/, '');
  return base;
}

export async function firstModel(http: HttpClient, base: URL): Promise<string> {
  const response = await http.request(urlUnder(base, '/models'));
  return parseAnswer(response, await response.text(), modelList, "a model list's JSON").data[0].id;
}
