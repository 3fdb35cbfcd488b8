import type { RequestListener } from 'node:http';
import { getRequestListener } from '@hono/node-server';
import { Hono } from 'hono';
import type { Endpoint, Env } from './endpoint.ts';

export function routerFor(endpoints: readonly Endpoint[]): RequestListener {
  const app = new Hono<Env>();
  for (const { routes } of endpoints) app.route('/', routes);
  app.notFound((c) => c.text(`nothing answers ${c.req.method} ${c.req.path}: use a URL that the agent printed\n`, 404));
  // A library must leave the process's own Request and Response alone.
  return getRequestListener(app.fetch, { overrideGlobalObjects: false });
}
