import { createHash } from 'node:crypto';
import { html, raw } from 'hono/html';

/** A template that escapes every value put into it, except other templates and lists of them. Quote each attribute. */
export { html };
export type Markup = ReturnType<typeof html>;

export interface Page {
  readonly title: string;
  readonly body: Markup;
  /** These two are the product's own text, and go in as they are. The script is the only one that can run. */
  readonly style?: string;
  readonly script?: string;
}

const STYLE = `
:root {
  color-scheme: light dark;
  --ground: #e9e8e3; --card: #fbfbf9; --well: #f1f0ec; --line: #d6d4cc; --ink: #1e2126; --soft: #62666d;
  --accent: #b85c00; --good: #1c7c47; --bad: #c0302b; --cool: #1f6cbf; --violet: #7b52c4;
  --mono: ui-monospace, "SF Mono", "Cascadia Mono", "DejaVu Sans Mono", monospace;
  font: 14px / 1.45 system-ui, "PingFang SC", "Noto Sans CJK SC", sans-serif;
}
@media (prefers-color-scheme: dark) {
  :root {
    --ground: #0f1114; --card: #191c21; --well: #121418; --line: #2c3038; --ink: #e6e8eb; --soft: #949aa4;
    --accent: #ffb340; --good: #4cc884; --bad: #ff756b; --cool: #62acff; --violet: #b394f5;
  }
}
* { box-sizing: border-box; min-width: 0; scrollbar-width: thin; }
body { max-width: 1200px; margin: 0 auto; padding: 20px 16px 48px; background: var(--ground); color: var(--ink); }
h1 { margin: 0; font-size: 22px; font-weight: 600; }
h2 { margin: 0 0 8px; color: var(--soft); font-size: 11px; letter-spacing: 0.09em; text-transform: uppercase; }
small { color: var(--soft); font: 11px / 1.5 var(--mono); }
table { width: 100%; border-collapse: collapse; font-variant-numeric: tabular-nums; }
th, td { padding: 3px 10px 3px 0; font-weight: inherit; text-align: left; vertical-align: baseline; }
.card { margin-top: 8px; padding: 14px; border: 1px solid var(--line); border-radius: 10px; background: var(--card); }
`;

/** One file, light or dark as the reader's system is, that can load nothing from elsewhere. */
export function page({ title, body, style = '', script = '' }: Page): string {
  const scriptHash = createHash('sha256').update(script).digest('base64');
  const policy = [
    "default-src 'none'",
    "style-src 'unsafe-inline'",
    `script-src 'sha256-${scriptHash}'`,
    'img-src data:',
    'media-src data:',
    "base-uri 'none'",
    "form-action 'none'",
  ];
  return String(html`<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="${policy.join('; ')}">
<meta name="viewport" content="width=device-width, initial-scale=1">
<link rel="icon" href="data:,">
<title>${title}</title>
<style>${raw(STYLE + style)}</style>
</head>
<body>
${body}
${script && html`<script>${raw(script)}</script>`}
</body>
</html>
`);
}
