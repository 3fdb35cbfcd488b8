import * as z from 'zod';
import type { HttpClient } from '../../core/http.ts';
import { urlUnder } from '../../core/http-api.ts';
import { parseAnswer } from '../http-client.ts';

export const modelList = z.object({
  data: z.array(z.object({ id: z.string() })),
});

/** People paste the URL of the endpoint as often as that of the API. */
export function openaiBase(url: string): URL {
  const base = new URL(url);
  base.pathname = base.pathname.replace(/\/chat\/completions\/?$/, '');
  return base;
}

export async function firstModel(http: HttpClient, base: URL): Promise<string> {
  const response = await http.request(urlUnder(base, '/models'));
  const [first] = parseAnswer(response, await response.text(), modelList, "a model list's JSON").data;
  if (!first) throw response.error('not_found', 'lists no model: load one, or name one as agent.model in the profile');
  return first.id;
}
