import { expect, test } from '@jest/globals';
import { Dependent, TerminalError, UpdateControl } from 'kube-tender';
import { ConfigMap } from 'kube-tender/kinds';
import { eventually, type OperatorTest } from 'kube-tender/testing';
import { readFileSync } from 'node:fs';
import { parse } from 'yaml';
import { gate, put, untilCached, untilLength, withWidgets } from '../controller/harness.js';
import { Sheet, Widget } from '../controller/widget.js';

const dependents = [Dependent(Sheet)];
const read = (path: string) => readFileSync(new URL(path, import.meta.url), 'utf8');
const all = (text: string, pattern: RegExp) => [...text.matchAll(pattern)].map((match) => match[1]!);

async function scrape(t: OperatorTest) {
  const text = await (await fetch(`${t.url}/metrics`)).text();
  const samples = [...text.matchAll(/^(\w+)(?:\{(.*)\})? (\S+)$/gm)].map(([, name, labels = '', value]) => {
    return { name: name!, labels, value: Number(value) };
  });
  const sum = (series: string, label = '') =>
    samples.filter(({ name, labels }) => name === series && labels.includes(label)).reduce((n, s) => n + s.value, 0);
  return { families: all(text, /^# TYPE (\w+)/gm), samples, sum };
}

/** Each query of the dashboard and the alerts, with the text that is filled from its labels. */
function queries(): { expr: string; text: string }[] {
  const { panels, templating } = JSON.parse(read('../../monitoring/dashboard.json'));
  const { groups } = parse(read('../../monitoring/alerts.yaml'));
  return [
    ...panels.flatMap(({ targets }: any) =>
      targets.map(({ expr, legendFormat }: any) => ({ expr, text: legendFormat })),
    ),
    ...templating.list
      .filter(({ type }: any) => type === 'query')
      .map(({ query }: any) => ({ expr: query.replace(/, (\w+)\)$/, ') by ($1)'), text: '' })),
    ...groups[0].rules.map(({ expr, annotations }: any) => ({ expr, text: Object.values(annotations).join(' ') })),
  ];
}

test('no alert fires at the first scrape', () => {
  const { groups } = parse(read('../../monitoring/alerts.yaml'));
  expect(groups[0].rules.filter((rule: any) => !rule.for)).toEqual([]);
});

test('every series and label in the dashboard and the alerts is served, and every series is in the manual', () =>
  withWidgets({}, { dependents, kit: { replicas: 1 } }, async (t) => {
    await put(t, 'a');
    await t.ready(Widget, 'a');
    await t.settled();
    const { samples, families } = await scrape(t);
    expect(queries().length).toBeGreaterThan(25);
    for (const { expr, text } of queries()) {
      const grouped = all(expr, /\bby \(([^)]*)\)/g).flatMap((list) => list.split(', '));
      const shown = all(text, /\{\{ ?(?:\$labels\.)?(\w+) ?\}\}/g);
      const series = all(expr.replace(/\{[^}]*\}|\[[^\]]*\]|\bby \([^)]*\)/g, ''), /\b([a-z]\w*)\b(?! ?\()/g).filter(
        (word) => !['sum', 'min', 'max'].includes(word),
      );
      // Prometheus adds job and instance.
      const wanted = [...grouped, ...shown, ...all(expr, /(\w+)(?:=|=~|!=)"/g)]
        .filter((label) => label !== 'job' && label !== 'instance')
        .map((label) => `${label}="`)
        .concat(all(expr, /(\w+="[^$"]+")/g));
      expect(series).not.toEqual([]);
      for (const name of series) {
        const served = samples.filter((sample) => sample.name === name);
        const missing = served.length ? wanted.filter((part) => !served.some((s) => s.labels.includes(part))) : [name];
        expect({ expr, missing }).toEqual({ expr, missing: [] });
      }
      // An aggregation drops the labels that it does not group by.
      if (grouped.length > 0) expect(grouped).toEqual(expect.arrayContaining(shown));
    }
    const manual = read('../../../../docs/operations.md');
    expect(families.filter((name) => !manual.includes(`\`${name}\``))).toEqual([]);
  }));

test('the series count what happened', () => {
  const reconcile = ({ spec }: Widget) => {
    if (spec.size === 2) throw new TerminalError('never');
    return spec.size === 3 ? UpdateControl.noUpdate().rescheduleAfter('1h') : undefined;
  };
  return withWidgets({ reconcile }, { dependents }, async (t) => {
    await Promise.all([1, 2, 3].map((size) => put(t, `size-${size}`, size)));
    await t.settled();
    await t.patch(ConfigMap, 'size-1', { data: { size: 'drifted' } });
    await t.settled();
    const { sum } = await scrape(t);
    const results = ['success', 'error', 'requeue_after'].map((is) => sum('controller_runtime_reconcile_total', is));
    expect(results).toEqual([2, 1, 1]);
    expect(sum('controller_runtime_terminal_reconcile_errors_total')).toBe(1);
    expect(sum('controller_runtime_reconcile_time_seconds_count')).toBe(4);
    expect(['created', 'updated'].map((action) => sum('tender_dependent_writes_total', action))).toEqual([3, 1]);
    expect(sum('tender_dependent_drift_total')).toBe(1);
    expect(sum('tender_cache_objects')).toBe(6);
    expect(sum('rest_client_requests_total', 'PATCH')).toBe(t.proxy.find({ method: 'PATCH' }).length);

    t.proxy.inject({ resource: 'configmaps' }, { refuse: 500 });
    t.proxy.cutWatches('reset', { resource: 'configmaps' });
    await eventually(async () => {
      const after = await scrape(t);
      expect(['widgets', 'configmaps'].map((kind) => after.sum('tender_watch_healthy', kind))).toEqual([1, 0]);
      expect(after.sum('tender_watch_failures_total', 'configmaps')).toBeGreaterThan(0);
    });
  });
});

test('the gauges show what runs and what waits', () => {
  const { passed, open } = gate();
  return withWidgets({ reconcile: () => passed }, { concurrency: 1 }, async (t, runs) => {
    for (const name of ['a', 'b', 'c']) await untilCached(t, await put(t, name));
    await untilLength(runs, 1);
    const { sum } = await scrape(t);
    expect([sum('controller_runtime_active_workers'), sum('workqueue_depth')]).toEqual([1, 2]);
    expect(sum('workqueue_longest_running_processor_seconds')).toBeGreaterThan(0);
    open();
  });
});
