import { normalizedKey } from '../config/names.js';
import type { AdmissionSpec } from '../spec/admissions.js';
import type { WiredController } from '../spec/wired.js';
import type { Class } from '../support/types.js';

/** The longest name that a minifier makes up, in a program of any likely size. */
const LONGEST_MADE_UP = 3;

/** A controller or dependent is named after its class unless it is given a name, and that name is stored in the cluster. */
export function minifiedNames({ spec }: WiredController): string[] {
  const named = [
    { ...spec, role: 'controller', decorator: '@ControllerConfiguration' },
    ...spec.dependents.map((dependent) => ({ ...dependent, role: 'dependent', decorator: '@Dependent' })),
  ];
  return named
    .filter(({ name, class: type }) => type && isRenamed(type) && normalizedKey(name) === plain(type.name))
    .map(
      ({ name, role, decorator }) =>
        `This build looks minified: a ${role} of ${spec.resource.kind} is named "${name}", after its class. ` +
        `That name is stored in the cluster, and the next build may change it. ` +
        `Keep class names, as tender bundle does, or set name in ${decorator}.`,
    );
}

/** An admission class's name is the path at which the API server calls it. */
export function minifiedAdmissionName({ name, class: type, resource }: AdmissionSpec): string[] {
  if (!isRenamed(type) || normalizedKey(name) !== plain(type.name)) return [];
  return [
    `This build looks minified: an admission class of ${resource.kind} is named "${name}", after its class. ` +
      `Its calls fail if the manifests have another name. ` +
      `Keep class names, as tender bundle does, or set name in @AdmissionConfiguration.`,
  ];
}

const plain = (className: string) => normalizedKey(className.replaceAll('$', ''));

/** A minifier that had the SDK in its bundle has renamed this class too. */
class NameProbe {}

function isRenamed(type: Class): boolean {
  if (type.name.length > LONGEST_MADE_UP) return false;
  if (NameProbe.name !== 'NameProbe') return true;
  // A minifier leaves no space before the class's body. One that keeps names puts the name in as a string.
  const source = Function.prototype.toString.call(type);
  return /^[^{]*[^\s{]\{/.test(source) && !source.includes(`(this,"${type.name}")`);
}
