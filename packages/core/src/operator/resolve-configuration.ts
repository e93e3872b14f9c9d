import { StartupError } from '../support/errors.js';
import { outlineAdmissions } from '../spec/admission-outlines.js';
import { type CodeOptions, type ControllerOutline, outlineControllers } from '../spec/declarations.js';
import type { OperatorDefinition } from '../api/definition.js';
import { type ConfigurationEntry, listEntries } from '../spec/entries.js';
import { type Environment, environmentLayers, nearMisses } from '../config/environment.js';
import { fileLayers, profileOf } from '../config/files.js';
import { type ConfigurationKey, listKeys } from '../config/keys.js';
import { type Layer, Layers } from '../config/layers.js';
import { Layout } from '../spec/layout.js';
import { DNS_LABEL_RULE, isDnsLabel, nameOf } from '../config/names.js';
import { providerProblem, ServiceGraph } from '../inject/service-graph.js';
import { isContainer } from '../inject/tsyringe.js';
import { SettingsFiller } from '../spec/setting-values.js';
import { buildOperator } from '../spec/spec-builder.js';
import type { OperatorSpec } from '../spec/specs.js';
import { ROLES } from '../dependents/roles.js';

export interface ResolveOptions {
  readonly env: Environment;
  /** Where operator.yaml is looked for. */
  readonly cwd: string;
  /** Data in the file's shape that wins over every other layer. As in code, a number is milliseconds. */
  readonly overrides?: Readonly<Record<string, unknown>> | undefined;
  /** Lets required settings be missing, for tools that never run the operator. */
  readonly lenient?: boolean | undefined;
}

export interface Configuration {
  readonly spec: OperatorSpec;
  readonly entries: readonly ConfigurationEntry[];
  readonly keys: readonly ConfigurationKey[];
  readonly warnings: readonly string[];
}

/** Merges all layers into specs, or throws one StartupError with every mistake. It sends no request. */
export async function resolveConfiguration(
  definition: OperatorDefinition,
  { env, cwd, overrides, lenient = false }: ResolveOptions,
): Promise<Configuration> {
  const { name, providers, container } = definition;
  if (container !== undefined && !isContainer(container)) {
    throw new StartupError(
      `new Operator(…): container is ${nameOf(container)}. Give tsyringe's container, or a child of it.`,
    );
  }
  const problems = providers.flatMap((entry) => providerProblem(entry) ?? []);
  if (!isDnsLabel(name)) problems.push(`${nameOf(name)} cannot name an operator. ${DNS_LABEL_RULE}`);
  const outlines = await outlineControllers(definition, ROLES, problems);
  const admissions = await outlineAdmissions(definition, problems);
  const layout = new Layout(definition, outlines, admissions, problems);

  const layers = new Layers(layout.root, problems);
  layers.add({ data: definition.config, isCode: true, source: () => 'new Operator(…)' });
  for (const layer of outlines.flatMap((outline) => codeLayers('controllers', outline))) layers.add(layer);
  for (const layer of admissions.flatMap((outline) => codeLayers('admission', outline))) layers.add(layer);
  const profilesInCode = providers.map((entry) => entry.profile);
  const unread: string[] = [];
  for (const layer of await fileLayers({ env, cwd, profilesInCode }, unread)) layers.add(layer);
  problems.push(...unread);
  layers.add(...environmentLayers(env, layout.root, problems));
  layers.add({ data: overrides, isCode: true, source: () => 'overrides' });

  const profile = profileOf(env);
  const graph = new ServiceGraph(definition, profile);
  // A setting that seems to be missing may stand in a file that could not be read.
  const filler = new SettingsFiller(layers, problems, lenient || unread.length > 0);
  const inputs = { name, profile, layout, layers, graph, filler, problems };
  const spec = buildOperator(inputs, outlines);
  if (problems.length > 0) throw new StartupError([...new Set(problems)]);
  return {
    spec,
    warnings: nearMisses(env, layout.root),
    get keys() {
      return listKeys(layout.root);
    },
    get entries() {
      return listEntries(inputs, spec);
    },
  };
}

function codeLayers(section: string, { name, code, dependents }: ControllerOutline): Layer[] {
  const layersAt = (at: readonly string[], given: readonly CodeOptions[], prefersOptions = false): Layer[] =>
    given.map(({ source, options }) => ({ at, data: options, isCode: true, prefersOptions, source: () => source }));
  const inner = dependents.flatMap((each) => layersAt([section, name, 'dependents', each.name], each.code, true));
  return [...layersAt([section, name], code), ...inner];
}
