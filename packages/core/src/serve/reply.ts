export interface Reply {
  readonly status: number;
  readonly body: string;
  readonly type?: string;
}

export const text = (status: number, line: string): Reply => ({ status, body: `${line}\n` });
export const json = (value: unknown): Reply => ({ status: 200, body: JSON.stringify(value), type: 'application/json' });

export function readiness(problems: readonly string[]): Reply {
  return problems.length === 0 ? text(200, 'ok') : text(503, problems.join('\n'));
}
