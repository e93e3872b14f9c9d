import type { Explanation } from '../../core/src/internal.js';
import { explanationText } from '../../testing/src/explanation-text.js';
import { print } from './terminal.js';
import { dataText } from './yaml-text.js';

export interface ExplainFlags {
  readonly namespace: string;
  readonly port: number;
  readonly output: 'text' | 'json' | 'yaml';
}

const DEADLINE = 10_000;

export async function explain(words: readonly string[], { namespace, port, output }: ExplainFlags): Promise<number> {
  const [kind, name, ...more] = words.flatMap((word) => word.split('/'));
  if (!kind || !name || more.length > 0)
    throw new Error('Name one resource as <kind>/<name>, such as webpage/home. Give its namespace with -n.');
  const explanations = await ask(port, new URLSearchParams({ kind, namespace, name }));
  print(output === 'text' ? explanations.map(explanationText).join('\n\n') : dataText(explanations, output));
  const isKnown = ({ isWatched, runs, placement }: Explanation) =>
    (isWatched || runs.length > 0) && placement?.isHere !== false;
  return explanations.some(isKnown) ? 0 : 1;
}

async function ask(port: number, query: URLSearchParams): Promise<Explanation[]> {
  const address = `127.0.0.1:${port}`;
  const request = { signal: AbortSignal.timeout(DEADLINE), redirect: 'manual' } as const;
  const response = await fetch(`http://${address}/explain?${query.toString()}`, request).catch((cause: unknown) => {
    const forward = `kubectl port-forward -n <namespace> deploy/<operator> ${port}:8080`;
    throw new Error(`No operator answers on ${address}. Give its port with --port, or run: ${forward}`, { cause });
  });
  const body = await response.text();
  if (response.status === 404 && body.startsWith('This operator')) throw new Error(body.trim());
  const answer: unknown = response.ok && body.startsWith('[{"controller":') ? JSON.parse(body) : undefined;
  if (Array.isArray(answer)) return answer as Explanation[];
  throw new Error(`What answers on ${address} is not a Tender operator (HTTP ${response.status}). Check --port.`);
}
