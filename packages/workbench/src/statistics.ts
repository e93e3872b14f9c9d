export function percentile(values: readonly number[], rank: number): number {
  return values.toSorted((a, b) => a - b)[Math.floor(((values.length - 1) * rank) / 100)] ?? NaN;
}
