/** The start of a text. By the ellipsis, the redactor knows a secret that was cut short. */
export function shorten(text: string, maxLength: number): string {
  return text.length > maxLength ? `${text.slice(0, maxLength)}…` : text;
}
