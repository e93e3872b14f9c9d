import type { AdmissionOperation } from '../api/admission.js';
import { option, type ValuesOf } from '../config/fields.js';
import { isDnsLabel } from '../config/names.js';
import {
  duration,
  flag,
  listOf,
  namespace,
  namespaces,
  number,
  oneOf,
  refuse,
  selector,
  text,
  type ValueType,
} from '../config/values.js';

function durationWhere(fits: (milliseconds: number) => boolean, wanted: string): ValueType<number> {
  return {
    ...duration,
    parse: (value) => (fits(duration.parse(value)) ? duration.parse(value) : refuse(value, wanted)),
  };
}

const serviceName = text(
  (name) => isDnsLabel(name) && /^[a-z]/.test(name),
  `a Service's name. Use at most 63 lower-case letters, digits and "-", with a letter first.`,
);
const lifetime = durationWhere((time) => time >= 10_000, 'a duration of at least 10s.');
const timeout = durationWhere(
  (time) => time % 1000 === 0 && time > 0 && time <= 30_000,
  'whole seconds from 1s to 30s.',
);

export const WEBHOOK_OPTIONS = {
  port: option(number('integer', 0, 65_535), 'Where webhooks are served, if the operator has any.', 9443),
  host: option(text(), 'Unless given: every address in a cluster, and loopback outside one.'),
  name: option(serviceName, 'Names the Service, the Secret and the configurations. Unless given: <operator>-webhooks.'),
  namespace: option(namespace, "Of the Service and the Secret. Unless given: the Pod's or the kube context's."),
  certificateDirectory: option(text(), 'A folder with tls.crt and tls.key, in place of self-made certificates.'),
  certificateLifetime: option(lifetime, 'A self-made certificate is replaced after two thirds of this.', '8760h'),
  shutdownDelay: option(duration, 'How long calls are still served after SIGTERM. Unless given: 5s in a Pod, else 0.'),
};

export type WebhookServerSpec = ValuesOf<typeof WEBHOOK_OPTIONS> & { readonly name: string };

/** Short enough for a Service. */
export const defaultWebhookName = (operator: string): string => `${operator.slice(0, 54)}-webhooks`;

const operation = oneOf<AdmissionOperation>('create', 'update', 'delete');
const operations = listOf(operation, 'a list with create, update or delete.', 1);

const webhookSelector: typeof selector = {
  ...selector,
  parse(value) {
    const requirements = selector.parse(value);
    const compares = requirements.some(({ operator }) => operator === 'Gt' || operator === 'Lt');
    return compares ? refuse(value, 'a selector that a webhook can have: those cannot use < or >.') : requirements;
  },
};

export const ADMISSION_OPTIONS = {
  enabled: option(flag, 'False switches the admission class off.', true),
  operations: option(operations, 'The writes that it sees.', ['create', 'update']),
  namespaces: option(namespaces, 'A list of namespaces, or `all`.', 'all'),
  namespaceSelector: option(webhookSelector, 'Narrows the namespaces to those whose labels match.', ''),
  labelSelector: option(webhookSelector, 'Selects the objects.', ''),
  failurePolicy: option(oneOf('fail', 'ignore'), 'What happens to a write when the class fails or is down.', 'fail'),
  timeout: option(timeout, 'How long the API server waits for an answer.', '10s'),
  checkSchema: option(flag, "Refuses a spec that the kind's zod schema refuses, refinements included.", false),
  metadataChanges: option(flag, 'Also sees updates that change only labels or annotations.', false),
  includeSystem: option(flag, "Also covers kube-system and the operator's own Pods.", false),
};
