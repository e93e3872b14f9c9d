import { isObject, type JsonObject } from '../../support/json.js';

/** A call that the API server would never send. Its message is sent back, so it must quote nothing from the call. */
export class MalformedReview extends Error {}

/** One path of the webhook server. */
export interface Endpoint {
  /** In bytes. */
  readonly sizeLimit: number;
  /** `timeout` is how long the caller says that it waits, in milliseconds. */
  answer(review: unknown, timeout: number | undefined): Promise<object>;
}

export interface ReviewKind {
  readonly apiVersion: string;
  readonly kind: string;
}

/** The request inside an AdmissionReview or a ConversionReview. */
export function requestIn(review: unknown, { apiVersion, kind }: ReviewKind): JsonObject & { uid: string } {
  const request =
    isObject(review) && review['apiVersion'] === apiVersion && review['kind'] === kind && review['request'];
  if (isObject(request) && typeof request['uid'] === 'string') return request as JsonObject & { uid: string };
  throw new MalformedReview(`the body is not a ${kind} of ${apiVersion} with a request and its uid`);
}
