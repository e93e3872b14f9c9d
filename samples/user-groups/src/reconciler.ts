import {
  type Context,
  ControllerConfiguration,
  Dependent,
  type Desired,
  injectable,
  type Reconciler,
  SharedDependent,
  UpdateControl,
} from 'kube-tender';
import { Directory } from './directory.js';
import { User, UserGroup } from './resources.js';

@injectable()
export class Members extends SharedDependent<UserGroup, User, string[]> {
  readonly resource = User;

  constructor(private readonly directory: Directory) {
    super();
  }

  async contribute(group: UserGroup) {
    const members = await this.directory.membersOf(group);
    return new Map(members.map((member) => [member, group.spec.permissions]));
  }

  merge(grants: readonly string[][]): Desired<User> {
    return { spec: { permissions: [...new Set(grants.flat())].sort() } };
  }
}

@ControllerConfiguration({ name: 'user-groups', resource: UserGroup })
@Dependent(Members)
export class UserGroupReconciler implements Reconciler<UserGroup> {
  reconcile(_group: UserGroup, context: Context): UpdateControl<UserGroup> {
    const entries = context.get(Members).map(({ metadata, spec }) => [metadata.name, spec.permissions] as const);
    return UpdateControl.patchStatus({ effectivePermissions: Object.fromEntries(entries) });
  }
}
