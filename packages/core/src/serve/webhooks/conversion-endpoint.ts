import type { DefinedResource } from '../../resource/define-resource.js';
import type { KubernetesObject } from '../../resource/object.js';
import { isOfType } from '../../resource/resource-type.js';
import { ConversionError, convertObject } from '../../resource/versions/conversion.js';
import { messageOf } from '../../support/errors.js';
import { isObject } from '../../support/json.js';
import { shorten } from '../../support/shorten.js';
import type { Logger } from '../../telemetry/logger.js';
import { type Endpoint, MalformedReview, requestIn } from './review.js';

const REVIEW = { apiVersion: 'apiextensions.k8s.io/v1', kind: 'ConversionReview' };

/** Answers ConversionReviews, for all of an operator's kinds. */
export class ConversionEndpoint implements Endpoint {
  /** One review may hold a whole list. */
  readonly sizeLimit = 64 * 2 ** 20;

  constructor(
    private readonly kinds: readonly DefinedResource[],
    private readonly log: Logger,
  ) {}

  async answer(review: unknown): Promise<object> {
    const { uid, desiredAPIVersion, objects } = requestIn(review, REVIEW);
    if (typeof desiredAPIVersion !== 'string' || !Array.isArray(objects) || !objects.every(hasKind))
      throw new MalformedReview('the request needs desiredAPIVersion, and objects that have an apiVersion and a kind');
    try {
      const convertedObjects = objects.map((object) => convertObject(this.#typeOf(object), object, desiredAPIVersion));
      return { ...REVIEW, response: { uid, result: { status: 'Success' }, convertedObjects } };
    } catch (error) {
      if (!(error instanceof ConversionError)) throw error;
      // A converter's own error may quote the object, so only the log gets it.
      this.log.error(error.message, error.cause === undefined ? {} : { cause: messageOf(error.cause) });
      return { ...REVIEW, response: { uid, result: { status: 'Failure', message: shorten(error.message) } } };
    }
  }

  #typeOf(object: KubernetesObject): DefinedResource {
    const type = this.kinds.find((kind) => isOfType(kind, object));
    if (type) return type;
    throw new MalformedReview('an object is of a kind that this operator does not convert');
  }
}

function hasKind(object: unknown): object is KubernetesObject {
  return isObject(object) && typeof object['apiVersion'] === 'string' && typeof object['kind'] === 'string';
}
