import { isDeepStrictEqual } from 'node:util';
import { customResourceDefinition, type DefinedResource } from '../../../../core/src/index.js';
import { convertObject, isObject, type JsonObject, messageOf, type Schema } from '../../../../core/src/internal.js';
import { Dice } from '../../dice.js';
import { type Completeness, sampleValue } from './sample-values.js';

/** Options of `assertLosslessConversion`. */
export interface ConversionOptions {
  /** How many objects to generate for each ordered pair of versions. 200 unless given. */
  readonly objects?: number;
  /** Another seed gives other objects. */
  readonly seed?: string;
}

interface Version {
  readonly apiVersion: string;
  readonly schema: Schema;
}

const KINDS_OF_SAMPLE: readonly Completeness[] = ['full', 'valid', 'partial', 'partial'];

/**
 * Generates objects in each version of a kind, partial ones too, and converts them to each other version and back.
 * Throws if one comes back changed, or if a converter throws, is not pure or never sets a required field.
 * It needs no cluster.
 */
export function assertLosslessConversion(type: DefinedResource, options: ConversionOptions = {}): void {
  const { objects = 200, seed = '' } = options;
  if (!Number.isInteger(objects) || objects < 1) throw new Error('The option "objects" is a whole number from 1.');
  const versions = customResourceDefinition(type).spec.versions.map(({ name, schema }) => ({
    apiVersion: `${type.group}/${name}`,
    schema: schema?.openAPIV3Schema as Schema,
  }));
  if (versions.length < 2) throw new Error(`${type.kind} ${type.version} has no olderVersions. Pass the current one.`);
  const dice = new Dice(seed);
  for (const from of versions) {
    for (const to of versions.filter((other) => other !== from)) {
      let neverSet: string[] | undefined;
      for (let index = 0; index < objects; index++) {
        const completeness = KINDS_OF_SAMPLE[index % KINDS_OF_SAMPLE.length] ?? 'full';
        const converted = roundTrip(type, sampleObject(type, from, dice, completeness), from, to);
        if (completeness !== 'full') continue;
        const missing = missingFields(converted['spec'], to.schema.properties?.['spec'], 'spec');
        neverSet = neverSet?.filter((path) => missing.includes(path)) ?? missing;
      }
      if (neverSet?.length) {
        throw new Error(
          `${type.kind}: ${to.apiVersion} requires ${neverSet.join(', ')}, which no conversion from ${from.apiVersion} sets. ` +
            'Set it in the converter, or make it optional, or give it a default.',
        );
      }
    }
  }
}

function sampleObject(type: DefinedResource, version: Version, dice: Dice, completeness: Completeness): JsonObject {
  const object: JsonObject = { apiVersion: version.apiVersion, kind: type.kind, metadata: { name: 'sample' } };
  for (const part of ['spec', 'status']) {
    const schema = version.schema.properties?.[part];
    const isLeftOut = completeness === 'partial' && dice.below(6) === 0;
    if (schema && !isLeftOut) object[part] = sampleValue(schema, dice, completeness);
  }
  return object;
}

/** Gives the converted object. */
function roundTrip(type: DefinedResource, object: JsonObject, from: Version, to: Version): JsonObject {
  const given = JSON.stringify(object);
  const convert = (source: JsonObject, { apiVersion }: Version): JsonObject => {
    try {
      return JSON.parse(JSON.stringify(convertObject(type, source, apiVersion))) as JsonObject;
    } catch (error) {
      const { cause } = error as Error;
      throw new Error(`${messageOf(error)}${cause ? `\n  error: ${messageOf(cause)}` : ''}\n  given: ${given}`, {
        cause: cause ?? error,
      });
    }
  };
  const converted = convert(object, to);
  const again = convert(object, to);
  const subject = `${type.kind}: converting from ${from.apiVersion} to ${to.apiVersion}`;
  if (!isDeepStrictEqual(converted, again)) {
    throw new Error(
      `${subject} gives two results for one object. A converter must use no clock, chance or state.\n` +
        `  given: ${given}\n  first: ${JSON.stringify(converted)}\n  then:  ${JSON.stringify(again)}`,
    );
  }
  const returned = convert(converted, from);
  if (!isDeepStrictEqual([returned['spec'], returned['status']], [object['spec'], object['status']])) {
    throw new Error(`${subject} and back changes an object.\n  given: ${given}\n  back:  ${JSON.stringify(returned)}`);
  }
  return converted;
}

/** The required fields that a value lacks, and that the server would not fill in. */
function missingFields(value: unknown, schema: Schema | boolean | undefined, path: string): string[] {
  if (typeof schema !== 'object') return [];
  if (Array.isArray(value))
    return [...new Set(value.flatMap((item) => missingFields(item, schema.items, `${path}[]`)))];
  if (!isObject(value)) return [];
  return Object.entries(schema.properties ?? {}).flatMap(([name, field]) => {
    if (value[name] !== undefined) return missingFields(value[name], field, `${path}.${name}`);
    return schema.required?.includes(name) && !('default' in field) ? [`${path}.${name}`] : [];
  });
}
