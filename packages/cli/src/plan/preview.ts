import { customResourceDefinition, type ResourceType } from '../../../core/src/index.js';
import {
  type Assembly,
  type CrdManifest,
  hasCode,
  messageOf,
  type OperatorDefinition,
  qualifiedName,
  resolveConfiguration,
  type ResolveOptions,
  Runtime,
  webhooksOf,
  type WiredController,
  withDeadline,
} from '../../../core/src/internal.js';
import { CustomResourceDefinition } from '../../../core/src/kinds.js';
import { definedResources } from '../../../testing/src/kit/crds.js';
import { breakingChanges } from '../crd-changes.js';
import { silenced } from '../inspect.js';
import { ownableKinds } from '../migrate/owner-references.js';
import { unsafeRemovals } from '../migrate/unsafe-removals.js';
import type { ClusterFlags } from '../project.js';
import { type Change, changesIn } from './changes.js';
import { type Findings, findingsOfRuns } from './findings.js';
import { Observation } from './observation.js';

export interface PreviewOptions extends ClusterFlags, Pick<ResolveOptions, 'env' | 'cwd'> {
  readonly namespace?: string | undefined;
  readonly runReconcilers?: boolean | undefined;
  /** Milliseconds. */
  readonly timeout: number;
}

/** What `tender plan -o json` prints. */
export interface Plan {
  readonly server: string;
  readonly profile: string | undefined;
  readonly changes: readonly Change[];
  readonly errors: readonly string[];
  readonly unforeseen: readonly string[];
}

const OWN_METHODS = ['reconcile', 'cleanup', 'onError'] as const;

/** Reconciles every primary once, with each write sent as a dry run. */
export async function preview(definition: OperatorDefinition, options: PreviewOptions): Promise<Plan> {
  const { env, cwd, namespace, runReconcilers, timeout } = options;
  const observation = new Observation(runReconcilers ?? false);
  const runtime = await Runtime.create(silenced(definition), {
    env,
    cwd,
    overrides: await overridesFor(definition, options),
    preview: observation,
  });
  const { assembly } = runtime;
  const found: Findings = { changes: [], errors: [], unforeseen: [] };
  for (const controller of assembly.wiring.controllers) noteOwnCode(controller, observation.runsReconcilers, found);
  if (webhooksOf(assembly.spec, assembly.wiring.controllers))
    found.unforeseen.push("What this build's webhooks do: the cluster calls those that are deployed.");
  try {
    const { writes, redactor } = await withDeadline(timeout, 'The plan (see --timeout)', async () => {
      await runtime.start();
      const absent = await previewCrds(assembly, found);
      await runtime.idle();
      for (const controller of assembly.controllers)
        for (const problem of new Set(controller.problems(absent)))
          found.errors.push(`${controller.spec.name}: ${problem}`);
      return observation.finish(assembly);
    });
    const controllers = assembly.controllers.map(({ spec }) => spec);
    findingsOfRuns(controllers, observation.runs, namespace, found);
    const changes = [...changesIn(writes, redactor), ...found.changes];
    const clean = (lines: string[]) => lines.map((line) => redactor.redact(line));
    return {
      server: assembly.connection?.transport.server ?? '',
      profile: assembly.spec.profile,
      changes: changes
        .filter((change) => !namespace || (change.namespace ?? namespace) === namespace)
        .map((change) => ({ ...change, name: redactor.redact(change.name) })),
      errors: clean(found.errors),
      unforeseen: clean(found.unforeseen),
    };
  } finally {
    await runtime.abandon();
  }
}

async function overridesFor(definition: OperatorDefinition, { env, cwd, context, kubeconfig }: PreviewOptions) {
  const { spec } = await resolveConfiguration(definition, { env, cwd });
  const once = spec.controllers.map(({ name }) => [name, { retry: { maxAttempts: 1 } }] as const);
  return {
    http: { enabled: false },
    leaderElection: { enabled: false },
    client: { context, kubeconfig },
    controllers: Object.fromEntries(once),
  };
}

/** A dry run cannot hold back what a reconciler does outside the client, such as a cleanup that drops a database. */
function noteOwnCode({ spec, reconciler }: WiredController, wasRun: boolean, { unforeseen }: Findings): void {
  const methods = OWN_METHODS.filter((method) => reconciler[method]);
  if (methods.length === 0) return;
  const subject = `${spec.class.name}'s own code (${methods.join(', ')})`;
  if (wasRun) unforeseen.push(`What ${subject} does outside the client. It was run, so that has happened.`);
  else unforeseen.push(`What ${subject} does, and the status. It was not run: see --run-reconcilers.`);
}

/** Gives the kinds that the cluster does not serve yet in this build's version. */
async function previewCrds(assembly: Assembly, { errors, unforeseen }: Findings): Promise<ResourceType[]> {
  const {
    cluster: { client },
    wiring,
  } = assembly;
  const absent: ResourceType[] = [];
  for (const type of definedResources(wiring.controllers, assembly.spec.admissions)) {
    const name = qualifiedName(type);
    const manifest = customResourceDefinition(type);
    try {
      const installed = await client.get(CustomResourceDefinition, { name });
      const isServed = installed?.spec.versions.some((version) => version.served && version.name === type.version);
      if (!isServed) absent.push(type);
      if (installed && !isServed)
        unforeseen.push(`What happens to each ${type.kind}: the cluster does not serve ${type.version} yet.`);
      const unsafe =
        installed && (await unsafeRemovals(client, type, { installed, wanted: manifest }, ownableKinds(assembly)));
      if (unsafe?.length) {
        errors.push(...unsafe);
        continue;
      }
      const breaking = installed ? breakingChanges(installed as CrdManifest, manifest) : [];
      unforeseen.push(...breaking.map((change) => `Whether stored objects survive this: ${change}.`));
      await client.apply(CustomResourceDefinition, manifest);
    } catch (error) {
      (hasCode(error, 403) ? unforeseen : errors).push(`The CRD ${name}: ${messageOf(error)}`);
    }
  }
  return absent;
}
