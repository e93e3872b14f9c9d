// The names that an installation's objects take. Kustomize fixes them now, and Helm when it installs.
import type { OperatorSpec } from '../../../core/src/internal.js';
import { HelmExpression } from '../yaml-text.js';

/** Text that Helm computes. Unlike other expressions, it can be part of a longer text. */
export class HelmText extends HelmExpression {
  constructor(
    readonly unquoted: string,
    quoted = `${unquoted} | quote`,
  ) {
    super(quoted);
  }
}

export type Text = string | HelmText;
export type Labels = Readonly<Record<string, string>> | HelmExpression;

export interface Site {
  /** The Deployment's name, with which all other names begin. */
  readonly name: Text;
  readonly namespace: Text;
  readonly serviceAccount: Text;
  /** Of the webhooks' Service, Secret and configurations. */
  readonly webhookName: Text;
  /** For every object but the CRDs. */
  readonly labels: Labels;
  /** Selects the Pods, or the Services, of this installation and no other. */
  readonly selector: Labels;
}

export function labelsOf({ name }: OperatorSpec): Record<string, string> {
  return { 'app.kubernetes.io/name': name, 'app.kubernetes.io/component': 'operator' };
}

export function fixedSite(spec: OperatorSpec, namespace: Text): Site {
  const labels = labelsOf(spec);
  return {
    name: spec.name,
    namespace,
    serviceAccount: spec.name,
    webhookName: spec.webhooks.name,
    labels,
    selector: labels,
  };
}

export function joinText(...pieces: readonly Text[]): Text {
  if (pieces.every((piece) => typeof piece === 'string')) return pieces.join('');
  const terms = pieces.map((piece) => (typeof piece === 'string' ? JSON.stringify(piece) : `(${piece.unquoted})`));
  return new HelmText(`print ${terms.join(' ')}`);
}

const LONGEST_SERVICE_NAME = 63;

/** The site's name with a suffix, shortened to what a Service may be called. */
export function serviceName({ name }: Pick<Site, 'name'>, suffix: string): Text {
  const room = LONGEST_SERVICE_NAME - suffix.length - 1;
  const start = typeof name === 'string' ? name.slice(0, room) : new HelmText(`trunc ${room} (${name.unquoted})`);
  return joinText(start, `-${suffix}`);
}
