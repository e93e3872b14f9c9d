import { defineResource, type ResourceOf } from 'kube-tender';
import { z } from 'zod';

const names = z.array(z.string());

export const UserGroup = defineResource({
  group: 'samples.example.com',
  version: 'v1',
  kind: 'UserGroup',
  spec: z.object({ members: names.default([]), permissions: names.default([]) }),
  status: z.object({ effectivePermissions: z.record(z.string(), names) }),
});
export type UserGroup = ResourceOf<typeof UserGroup>;

export const User = defineResource({
  group: 'samples.example.com',
  version: 'v1',
  kind: 'User',
  spec: z.object({ permissions: names }),
  printerColumns: [{ name: 'Permissions', type: 'string', jsonPath: '.spec.permissions' }],
});
export type User = ResourceOf<typeof User>;
