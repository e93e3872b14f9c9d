import { createHmac, randomUUID } from 'node:crypto';
import { isWrittenBy } from '../../apply/deletion.js';
import type { DesiredState } from '../../apply/desired-state.js';
import { podTemplateOf } from '../../apply/kind-rules.js';
import {
  CONTENT_ANNOTATION,
  parseSecretsRecord,
  RESTART_KEY_ANNOTATION,
  restartKeyOf,
  SECRETS_ANNOTATION,
  type SecretsRecord,
} from '../../apply/marks.js';
import { Secret } from '../../resource/built-in.js';
import type { KubernetesObject } from '../../resource/object.js';
import { isOfType } from '../../resource/resource-type.js';
import type { DependentSpec } from '../../spec/specs.js';
import { TerminalError } from '../../support/errors.js';
import { canonical, digest } from '../../support/json.js';
import type { ControllerHandle } from '../controller-handle.js';
import type { Run } from '../runner.js';

/** Gives one of our Secrets a random key. Unlike its uid, that survives a restore. */
export function addRestartKey(state: DesiredState, live: KubernetesObject | undefined): void {
  const key = (live && restartKeyOf(live)) ?? randomUUID();
  state.metadata.annotations = { ...state.metadata.annotations, [RESTART_KEY_ANNOTATION]: key };
}

/**
 * Annotates a workload's Pod template so that it changes when the content of other dependents does: with a digest
 * of what is not secret, and a count of the changes to Secrets.
 */
export class RestartOn {
  readonly #sources: readonly DependentSpec[];

  constructor(
    names: readonly string[],
    private readonly controller: ControllerHandle,
  ) {
    this.#sources = controller.spec.dependents.filter(({ name }) => names.includes(name));
  }

  /** Changes `state` in place. Gives what to wait for instead, if a new workload's sources are not known yet. */
  annotate(state: DesiredState, live: KubernetesObject | undefined, run: Run): string | undefined {
    const template = podTemplateOf(state);
    if (!template) throw new TerminalError(`restartOn needs a Pod template, and ${state.metadata.name} has none.`);
    const unready = this.#sources.find(({ name }) => !run.context.result(name).ready);
    const unknown = unready ? `it restarts on ${unready.name}` : run.unknownInput?.reason;
    if (unknown && !live) return unknown;

    let content = live && podTemplateOf(live)?.metadata?.annotations?.[CONTENT_ANNOTATION];
    let record = live && parseSecretsRecord(live);
    if (!unknown) {
      const objects = this.#sources.flatMap((source) => objectsOf(source, run));
      const secrets = objects.filter(isSecret);
      record = secrets.length > 0 ? this.#recordOf(secrets, live, content, run) : undefined;
      content = [digest(JSON.stringify([...new Set(objects.map(publicText))].sort())), record?.revision]
        .filter(Boolean)
        .join('.');
    }
    if (record)
      state.metadata.annotations = { ...state.metadata.annotations, [SECRETS_ANNOTATION]: JSON.stringify(record) };
    if (content) {
      const annotations = { ...template.metadata?.annotations, [CONTENT_ANNOTATION]: content };
      template.metadata = { ...template.metadata, annotations };
    }
    return undefined;
  }

  #recordOf(
    secrets: readonly KubernetesObject[],
    live: KubernetesObject | undefined,
    liveContent: string | undefined,
    { primary }: Run,
  ): SecretsRecord {
    const prints = secrets.map(fingerprintsOf);
    const record = { primary: primary.metadata.uid, seen: [...new Set(prints.flat())].sort() };
    const last = live && parseSecretsRecord(live);
    if (!last) return { ...record, revision: Number(/\.([1-9]\d{0,8})$/.exec(liveContent ?? '')?.[1] ?? 1) };

    const isRestored = last.primary !== record.primary || !isWrittenBy(this.controller.operator.name, live);
    const seen = new Set(last.seen);
    const seenKeys = new Set(last.seen.map(keyIdOf));
    // A restored Secret has a new uid, so its content cannot be compared. The restored workload's Pods are new too.
    const isUnchanged = (each: readonly string[]): boolean =>
      each.some((print) => seen.has(print)) || (isRestored && !each.some((print) => seenKeys.has(keyIdOf(print))));
    return { ...record, revision: prints.every(isUnchanged) ? last.revision : last.revision + 1 };
  }
}

function objectsOf({ class: type, name }: DependentSpec, { context }: Run): KubernetesObject[] {
  const value = type && context.get(type, name);
  return (value instanceof Map ? [...value.values()] : [value ?? []].flat()) as KubernetesObject[];
}

const isSecret = (object: KubernetesObject): boolean => isOfType(Secret, object);

/** It has no namespace, which a restore may change, and of a Secret only the name. */
function publicText(object: KubernetesObject): string {
  const content = { ...object, apiVersion: undefined, metadata: undefined, status: undefined, immutable: undefined };
  return JSON.stringify([object.metadata.name, isSecret(object) ? object.kind : canonical(content)]);
}

/**
 * Digests of a Secret's data, keyed by values that are stored in the Secret alone, so that a reader of the workload
 * cannot test guesses. There are up to two: a restore changes the uid, and an edit may remove the annotation.
 */
function fingerprintsOf(secret: KubernetesObject): string[] {
  const data = JSON.stringify([secret.metadata.name, canonical('data' in secret ? secret.data : {})]);
  return [secret.metadata.uid, restartKeyOf(secret)].flatMap((key) =>
    key ? `${digest(key, 8)}:${createHmac('sha256', key).update(data).digest('hex').slice(0, 20)}` : [],
  );
}

function keyIdOf(fingerprint: string): string | undefined {
  return fingerprint.split(':')[0];
}
