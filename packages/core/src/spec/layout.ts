import type { AdmissionOutline } from './admissions.js';
import type { ControllerOutline, DependentOutline } from './declarations.js';
import type { OperatorDefinition } from '../api/definition.js';
import { type Fields, Section } from '../config/fields.js';
import { normalizedKey, nameOf } from '../config/names.js';
import { CONTROLLER_OPTIONS, OPERATOR_OPTIONS } from './options.js';
import { classesOf, ServiceGraph, type SettingsType } from '../inject/service-graph.js';
import { settingFields } from './setting-fields.js';
import { ADMISSION_OPTIONS } from './webhook-options.js';

/**
 * The names that a dependent's setting cannot have. Never add to them: a user's setting may already have the name of
 * a newer option, and then wins over it.
 */
const RESERVED = new Set(
  `name settings dependsOn readyWhen existsWhen deletedWhen optional namespaces labelSelector matcher keep adopt
  createOnly recreate keepOnDeletion toPrimaries toSecondaries filter cache poll pollConcurrency`
    .split(/\s+/)
    .map(normalizedKey),
);

/** The keys that one operator accepts. They are the same in every profile, since the profiles share operator.yaml. */
export class Layout {
  readonly root: Section;
  readonly #graphs: readonly ServiceGraph[];

  constructor(
    definition: OperatorDefinition,
    private readonly controllers: readonly ControllerOutline[],
    readonly admissions: readonly AdmissionOutline[],
    private readonly problems: string[],
  ) {
    const profiles = new Set([undefined, ...definition.providers.map(({ profile }) => profile)]);
    const graphs = [...profiles].map((profile) => new ServiceGraph(definition, profile));
    // The keys of a replaced service stay valid, since a test that replaces it still reads the same file.
    const replaced = definition.providers.map((_, count) => {
      const earlierProviders = definition.providers.slice(0, count);
      return new ServiceGraph({ ...definition, providers: earlierProviders }, undefined);
    });
    this.#graphs = [...graphs, ...replaced];
    this.root = new Section({
      ...OPERATOR_OPTIONS,
      defaults: new Section(CONTROLLER_OPTIONS),
      controllers: sectionOf(controllers, 'a controller', (controller) => this.#controllerSection(controller)),
      ...(admissions.length > 0 && {
        admission: sectionOf(admissions, 'an admission class', (admission) => this.#admissionSection(admission)),
      }),
      settings: new Section(settingFields(this.serviceSettings()), 'a setting of a service'),
    });
  }

  serviceSettings(): SettingsType[] {
    const scoped = [...this.controllers, ...this.admissions].flatMap((controller) => [
      controller.class,
      ...controller.dependents.flatMap(candidateClasses),
    ]);
    return this.#inAnyProfile((graph) => graph.serviceSettings(scoped, [...graph.providers.keys()]));
  }

  reconcilerSettings(controller: ControllerOutline): SettingsType[] {
    return this.#inAnyProfile((graph) => graph.settingsOf([controller.class]));
  }

  dependentSettings(dependent: DependentOutline): SettingsType[] {
    return this.#inAnyProfile((graph) => graph.settingsOf(candidateClasses(dependent)));
  }

  #inAnyProfile(find: (graph: ServiceGraph) => SettingsType[]): SettingsType[] {
    return [...new Set(this.#graphs.flatMap(find))];
  }

  #controllerSection(controller: ControllerOutline): Section {
    return new Section({
      ...CONTROLLER_OPTIONS,
      settings: new Section(settingFields(this.reconcilerSettings(controller)), 'a setting of the reconciler'),
      dependents: sectionOf(controller.dependents, 'a dependent', (dependent) => this.#dependentSection(dependent)),
    });
  }

  #admissionSection(admission: AdmissionOutline): Section {
    const settings = new Section(settingFields(this.reconcilerSettings(admission)), 'a setting of the admission class');
    return new Section({ ...ADMISSION_OPTIONS, settings });
  }

  #dependentSection(dependent: DependentOutline): Section {
    const types = this.dependentSettings(dependent);
    for (const type of types) {
      for (const key of Object.keys(type.shape).filter((name) => RESERVED.has(normalizedKey(name)))) {
        this.problems.push(
          `${nameOf(type)}: the setting "${key}" has the name of a dependent's option, ` +
            `and both would stand under dependents.${dependent.name}. Rename the setting.`,
        );
      }
    }
    const { fields, member } = dependent.role.options;
    const settings = settingFields(types);
    const shortKeys = Object.fromEntries(Object.entries(settings).filter(([key]) => !RESERVED.has(normalizedKey(key))));
    const all = { ...fields, settings: new Section(settings, 'a setting of the dependent') };
    return new Section(all, types.length > 0 ? `a setting or ${member}` : member, shortKeys);
  }
}

/** The dependent's class, and each matcher or mapper that a decorator or an override names. */
function candidateClasses(dependent: DependentOutline) {
  return dependent.code.flatMap(({ options }) => classesOf({ ...options, class: dependent.class }));
}

function sectionOf<T extends { name: string }>(items: readonly T[], member: string, inner: (item: T) => Section) {
  const fields: Fields = Object.fromEntries(items.map((item) => [item.name, inner(item)]));
  return new Section(fields, member);
}
