import { Backup, standsAlone } from './backup.js';
import type { Action } from './step.js';

export const restoreDependent: Action = async (step) => {
  const saved = step.dice.shuffled(step.objects).find((each) => each.dependent && standsAlone(each, step.objects));
  if (!saved) return;
  step.say(`restored ${saved.title} from a backup while the operator was down`);
  await step.stopOperator();
  await new Backup(step).restore(saved);
};

/** The cluster is lost with no cleanup, and all comes back under new uids. */
export const restoreAll: Action = async (step) => {
  const scope = Backup.scopeOf(step.objects);
  const primaries = scope.filter(({ isPrimary }) => isPrimary);
  const others = scope.filter(({ isPrimary }) => !isPrimary);
  if (primaries.length === 0) return;
  const order = step.dice.pick(['dependents first', 'primaries first', 'with their field managers'] as const);
  step.say(`restored all objects from a backup, ${order}`);
  await step.stopOperator();
  for (const { path } of [...others, ...primaries]) await step.colleague.remove(path);

  const backup = new Backup(step);
  if (order === 'primaries first') {
    await backup.restorePrimaries(primaries);
    await step.letOperatorReact();
    await step.stopOperator();
  }
  for (const each of others) await backup.restore(each, { withManagers: order === 'with their field managers' });
  if (order === 'dependents first') await step.letOperatorReact();
  if (order !== 'primaries first') await backup.restorePrimaries(primaries);
  for (const each of others) if (!each.dependent) await backup.reconnect(each);
};
