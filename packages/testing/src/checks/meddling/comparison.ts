import { CONTENT_ANNOTATION } from '../../../../core/src/internal.js';
import { differences } from '../differences.js';
import { isAmong, isAssigned, type State, type Subject, TIME, UID } from '../state.js';
import type { Surveyed } from './survey.js';

const TOKEN = new RegExp(`${UID.source}|\\d+`, 'g');
/** These follow a workload's rollouts, and an edit that is undone causes two. */
const ROLLOUT = /^StatefulSet status\.(current|update)Revision$|"deployment\.kubernetes\.io\/revision"]$/;
const withoutSecretCount = (content: string): string => content.replace(/\.\d+"$/, '"');

/** Compares the states before and after a step, allowing for what the step itself must change. */
export class Comparison {
  /** The uids and resource versions that objects have had. A value may follow these, and no other UUID or number. */
  readonly #identifiers = new Set<string>();

  constructor(private readonly random: readonly string[] | undefined) {}

  note(objects: readonly Surveyed[]): void {
    for (const { object } of objects) this.#identifiers.add(object.metadata.uid).add(object.metadata.resourceVersion);
  }

  /** The differences, in words. */
  between(before: State, after: State): string[] {
    const earlier = new Map(before.map(({ title, fields }) => [title, new Map(fields)]));
    const forgiven = after.map((subject): Subject => {
      const fields = subject.fields.map(([path, value]) => {
        const old = earlier.get(subject.title)?.get(path);
        return [path, old !== undefined && this.#isAsGood(subject.kind, path, old, value) ? old : value] as const;
      });
      return { ...subject, fields };
    });
    return differences(before, forgiven).map(({ text }) => text);
  }

  #isAsGood(kind: string, path: string, old: string, value: string): boolean {
    const field = `${kind} ${path}`;
    if (old === value || isAssigned(field) || /^status\.conditions.*\.message$/.test(path)) return true;
    if (ROLLOUT.test(field)) return true;
    if (path.endsWith(`"${CONTENT_ANNOTATION}"]`)) return withoutSecretCount(old) === withoutSecretCount(value);
    // A status reports. Anywhere else, a random value is one that was generated, and must stay.
    if (path.startsWith('status') && isAmong(field, this.random)) return true;
    return this.#neutral(old) === this.#neutral(value);
  }

  #neutral(text: string): string {
    return text.replace(TIME, '<time>').replace(TOKEN, (token) => (this.#identifiers.has(token) ? '<id>' : token));
  }
}
