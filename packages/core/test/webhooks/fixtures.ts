import { AdmissionConfiguration, ControllerConfiguration, defineResource, olderVersion, Operator } from 'kube-tender';
import { z } from 'zod';

/** An operator with one admission class, named `rules`, that has these methods. */
export function admitting(declaration, methods = {}, operator = new Operator({ name: 'gate' })) {
  class Rules {}
  Object.assign(Rules.prototype, methods);
  AdmissionConfiguration(declaration)(Rules);
  return operator.register(Rules);
}

/** A kind whose v1 cannot say `size.unit`, and whose `down` throws for a count of 13. */
export function crates(group: string) {
  const names = { group, kind: 'Crate', status: z.object({}) };
  const V1 = defineResource({ ...names, version: 'v1', spec: z.object({ count: z.number().int() }) });
  const V2 = defineResource({
    ...names,
    version: 'v2',
    spec: z.object({ size: z.object({ count: z.number().int(), unit: z.string().optional() }) }),
    olderVersions: [
      olderVersion(V1, {
        up: ({ count }) => ({ size: { count } }),
        down({ size }) {
          if (size?.count === 13) throw new Error('private detail');
          return { count: size?.count };
        },
      }),
    ],
  });

  @ControllerConfiguration({ resource: V2 })
  class CrateReconciler {
    reconcile() {}
  }
  return { V1, V2, operator: new Operator({ name: 'crates' }).register(CrateReconciler) };
}

export const refusalOf = (write: Promise<unknown>): Promise<any> =>
  write.then(
    () => Promise.reject(new Error('The write was allowed.')),
    (error) => error,
  );

export const secretDataOf = ({ cert, key, authorities }) => ({
  'ca.crt': btoa(authorities.join('')),
  'tls.crt': btoa(cert),
  'tls.key': btoa(key),
});
