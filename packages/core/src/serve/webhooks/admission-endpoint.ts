import type { Admission, AdmissionOperation, AdmissionRequest } from '../../api/admission.js';
import { addSecretValues } from '../../client/secret-values.js';
import { ServerClient, type ServerClientOptions } from '../../client/server-client.js';
import { isDefined, parseSpec, specIssues } from '../../resource/define-resource.js';
import { keyOf, type KubernetesObject } from '../../resource/object.js';
import type { AdmissionPhase, AdmissionSpec } from '../../spec/admissions.js';
import { withDeadline } from '../../support/deadline.js';
import { asError, messageOf, TerminalError } from '../../support/errors.js';
import { isObject, type JsonObject } from '../../support/json.js';
import { Redactor } from '../../support/redactor.js';
import type { Logger } from '../../telemetry/logger.js';
import { RedactingLogger } from '../../telemetry/redacting-logger.js';
import { AdmissionAnswer } from './admission-answer.js';
import { isUnchanged } from './changed-part.js';
import { jsonPatchBetween } from './json-patch.js';
import { type Endpoint, MalformedReview, requestIn } from './review.js';

const REVIEW = { apiVersion: 'admission.k8s.io/v1', kind: 'AdmissionReview' };
const OPERATIONS = new Map<unknown, AdmissionOperation>([
  ['CREATE', 'create'],
  ['UPDATE', 'update'],
  ['DELETE', 'delete'],
]);
/** The share of the server's timeout that a handler gets. The rest is for the answer to arrive. */
const HANDLER_SHARE = 0.9;

export interface AdmissionServices {
  /** With no guard, since every replica answers. */
  readonly clientOptions: ServerClientOptions;
  /** The client that a class may have injected. */
  readonly injected: ServerClient;
  readonly log: Logger;
  readonly redactor: Redactor;
  readonly onFailure: () => void;
}

interface Write extends Pick<AdmissionRequest<KubernetesObject>, 'operation' | 'old' | 'user' | 'dryRun'> {
  readonly uid: string;
  /** As the server sent it. On a delete, the stored one. */
  readonly object: KubernetesObject;
}

/** Answers AdmissionReviews with one method of one admission class. */
export class AdmissionEndpoint implements Endpoint {
  /** Two objects of the 3 MiB that the API server takes, and the rest of the review. */
  readonly sizeLimit = 7 * 2 ** 20;

  constructor(
    private readonly phase: AdmissionPhase,
    private readonly spec: AdmissionSpec,
    private readonly handler: Admission<KubernetesObject>,
    private readonly services: AdmissionServices,
  ) {}

  async answer(review: unknown, timeout = Infinity): Promise<object> {
    const { spec, phase, services } = this;
    const write = this.#writeIn(review);
    const { object, old, operation } = write;
    const redactor = new Redactor(services.redactor);
    const redact = (text: string) => redactor.redact(text);
    const answer = new AdmissionAnswer(spec.resource, object.metadata.name ?? object.metadata.generateName, redact);
    const reply = () => ({ ...REVIEW, response: { uid: write.uid, ...answer.response() } });

    // The configuration in the cluster may be older than this build, or edited by hand.
    if (!spec.operations.includes(operation) || (phase === 'mutate' && operation === 'delete')) return reply();
    const learnSecrets = (value: unknown) => secretsIn(value).forEach((secret) => addSecretValues(redactor, secret));
    [object, old].forEach(learnSecrets);
    const fields = { admission: spec.name, operation, object: keyOf(object.metadata) };
    // Only for the log. In an answer, a blank would confirm the sender's guess at a Secret that is none of theirs.
    const redactMore = (text: string) => services.injected.withSeenSecrets(redactor).redact(text);
    const log = new RedactingLogger(services.log, redactMore).child(fields);
    const preview = write.dryRun ? () => {} : undefined;
    const client = new ServerClient({
      ...services.clientOptions,
      preview,
      onReply: learnSecrets,
      redactor: () => redactor,
    });
    const deadline = Math.min(spec.timeout, timeout) * HANDLER_SHARE;
    let isLate = (): boolean => false;
    try {
      if (operation === 'update' && old && isUnchanged(object, old, spec)) return reply();
      await withDeadline(deadline, phase, (signal) => {
        isLate = () => signal.aborted;
        const { user, dryRun } = write;
        const { warn, refuse } = answer;
        const request = { operation, old: old && this.#parsed(old), user, dryRun, client, log, signal, warn, refuse };
        return phase === 'mutate' ? this.#mutate(object, request, answer) : this.#validate(object, request);
      });
    } catch (error) {
      services.onFailure();
      log.error(`${spec.class.name}.${phase} failed: ${messageOf(error)}`, { stack: asError(error).stack });
      // The error's own text stays in the log: whoever may write the object may not be meant to read it.
      const what = isLate() ? `took over ${deadline / 1000} s` : 'failed';
      answer.fail(`${spec.name} ${what}. The operator's log has the details.`, spec.failurePolicy);
    }
    return reply();
  }

  async #mutate(object: KubernetesObject, request: AdmissionRequest<KubernetesObject>, answer: AdmissionAnswer) {
    const draft = structuredClone(object);
    await this.handler.mutate?.(draft, request);
    // Through JSON, so that undefined and dates mean what they will mean to the server.
    if (!request.signal.aborted) answer.patch = jsonPatchBetween(object, JSON.parse(JSON.stringify(draft)));
  }

  async #validate(object: KubernetesObject, request: AdmissionRequest<KubernetesObject>): Promise<void> {
    const { resource, checkSchema } = this.spec;
    if (checkSchema && request.operation !== 'delete' && isDefined(resource)) {
      const { issues } = specIssues(resource, object);
      for (const { field, message } of issues) request.refuse(message, field);
      if (issues.length > 0) return;
    }
    await this.handler.validate?.(this.#parsed(object), request);
  }

  /** A spec that its schema refuses is passed as it is. Skipping the class would let such an object past its rules. */
  #parsed(object: KubernetesObject): KubernetesObject {
    try {
      return parseSpec(this.spec.resource, object);
    } catch (error) {
      if (error instanceof TerminalError) return object;
      throw error;
    }
  }

  #writeIn(review: unknown): Write {
    const request = requestIn(review, REVIEW);
    const operation = OPERATIONS.get(request['operation']);
    if (!operation) throw new MalformedReview('the operation is not CREATE, UPDATE or DELETE');
    const { apiVersion, kind } = this.spec.resource;
    const objectAt = (key: string): KubernetesObject => {
      const value = request[key];
      if (
        isObject(value) &&
        value['apiVersion'] === apiVersion &&
        value['kind'] === kind &&
        isObject(value['metadata'])
      )
        return value as unknown as KubernetesObject;
      throw new MalformedReview(`request.${key} is not a ${kind} of ${apiVersion}`);
    };
    const old = operation === 'create' ? undefined : objectAt('oldObject');
    const object = objectAt(operation === 'delete' ? 'oldObject' : 'object');
    const user = { username: '', groups: [], ...(isObject(request['userInfo']) && request['userInfo']) };
    return { uid: request.uid, operation, object, old, user, dryRun: request['dryRun'] === true };
  }
}

/** The Secrets in an object or in a reply of the server. */
function secretsIn(value: unknown): JsonObject[] {
  if (!isObject(value)) return [];
  if (value['kind'] === 'SecretList' && Array.isArray(value['items'])) return value['items'].filter(isObject);
  return value['kind'] === 'Secret' ? [value] : [];
}
