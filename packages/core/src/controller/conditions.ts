/** What Kubernetes allows in a condition's reason, at the length that an Event's may have. */
export function isReason(text: unknown): text is string {
  return typeof text === 'string' && text.length <= 128 && /^[A-Za-z]([\w,:]*\w)?$/.test(text);
}
