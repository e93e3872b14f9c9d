// Mistakes in a reconciler that the compiler lets through.
import { expect, test } from '@jest/globals';
import { Dependent, keep } from 'kube-tender';
import { nextOf, put, withWidgets } from './harness.js';
import { Sheet, Widget } from './widget.js';

test('a misspelled method and a misspelled variable are warned of at startup', () =>
  withWidgets(
    { cleanUp() {}, clean() {}, reconciled() {} },
    { kit: { env: { OPERATOR_LOG_LEVEL: 'debug' } } },
    async (t) => {
      expect(t.logs.filter(({ level }) => level === 'warn').map(({ message }) => message)).toEqual([
        'OPERATOR_LOG_LEVEL is ignored. Did you mean OPERATOR_LOG__LEVEL?',
        'Tender does not call Annotated.cleanUp. Did you mean cleanup?',
      ]);
    },
  ));

test.each([
  ['adding a field', (widget) => void (widget.metadata.labels = {})],
  ['setting a field', (widget) => void (widget.metadata.name = 'other')],
  ['deleting a field', (widget) => void delete widget.metadata.name],
])('%s of the primary says what to do instead', (_, reconcile) =>
  withWidgets({ reconcile }, {}, async (t) => {
    await put(t, 'a');
    expect(await t.failed(Widget, 'a')).toMatch(/are frozen.*patchStatus/);
  }),
);

test('a keep rule that computes a value is quoted, and not tried again', () => {
  const dependents = [Dependent(Sheet, { keep: [keep.field((sheet) => `${sheet.data.size}!`)] })];
  return withWidgets({}, { dependents }, async (t) => {
    await put(t, 'a');
    expect(await t.failed(Widget, 'a')).toMatch(/keep rule .*sheet\.data\.size.* computes a value/);
    await t.settled();
    expect(nextOf(t, 'a')?.reason).not.toBe('retry');
  });
});
