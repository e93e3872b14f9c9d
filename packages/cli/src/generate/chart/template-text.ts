/** `body` inside an action such as `if`, `range` or `define`. */
export const block = (action: string, body: string): string => `{{- ${action} }}\n${body}{{- end }}\n`;

/** Charts that are installed together share their named templates, so each name begins with the operator's. */
export const templateName = (operator: string, name: string): string => `"${operator}.tender.${name}"`;
