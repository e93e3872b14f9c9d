import { z } from 'zod';
import {
  ControllerConfiguration,
  type ControllerOptions,
  defineResource,
  KubernetesDependent,
  Operator,
  type OperatorOptions,
  type Reconciler,
  type ResourceOf,
} from '../../src/index.js';
import { ConfigMap } from '../../src/kinds.js';

/** The one kind of the controller's and the runtime's tests. The server cannot check the refinement. */
export const Widget = defineResource({
  group: 'core.tender.test',
  version: 'v1',
  kind: 'Widget',
  spec: z.object({
    size: z
      .int()
      .refine((size) => size !== 13, 'is unlucky')
      .default(1),
  }),
  status: z.object({ size: z.int().optional(), note: z.string().optional(), attempt: z.int().optional() }),
});
export type Widget = ResourceOf<typeof Widget>;

export const FINALIZER = 'kube-tender/widgets.widget';

export class Sheet extends KubernetesDependent<Widget, ConfigMap> {
  readonly resource = ConfigMap;
  desired({ spec }: Widget) {
    return { data: { size: String(spec.size) } };
  }
}

type Decorator = (reconciler: any) => void;

/** A reconciler class with these methods, annotated as if the decorators stood above it in this order. */
export function reconcilerOf(methods: object, ...decorators: Decorator[]) {
  class Annotated {}
  Object.assign(Annotated.prototype, methods);
  for (const decorate of decorators.toReversed()) decorate(Annotated);
  return Annotated;
}

export function widgetOperator(
  methods: Reconciler<Widget> = {},
  { dependents = [], operator, ...options }: WidgetOptions = {},
): Operator {
  const controller = ControllerConfiguration({ name: 'widget', resource: Widget, ...options });
  const reconciler = reconcilerOf({ reconcile() {}, ...methods }, controller, ...dependents);
  return new Operator({ name: 'widgets', ...operator }).register(reconciler);
}

export interface WidgetOptions extends ControllerOptions<Widget> {
  dependents?: Decorator[];
  operator?: Omit<OperatorOptions, 'name'>;
}
