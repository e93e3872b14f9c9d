import type { z } from 'zod';

/** Marks instances of a settings class, for the compiler. */
export interface SettingsValues<Input> {
  readonly '~settings'?: Input;
}

/** The class that `Settings` gives. */
export interface SettingsClass<Shape extends z.ZodRawShape = z.ZodRawShape> {
  /** The container fills it from the configuration. Tests may pass values of their own. */
  new (
    values: z.output<z.ZodObject<Shape>>,
  ): Readonly<z.output<z.ZodObject<Shape>>> & SettingsValues<z.input<z.ZodObject<Shape>>>;
  readonly shape: Shape;
}

/** The base of all settings classes, so that a constructor's parameter can be recognised as one. */
export class BaseSettings {
  constructor(values: object) {
    Object.assign(this, values);
  }
}

/**
 * Declares settings of your own. Extend the result, and take that class as a constructor parameter:
 * `class NginxSettings extends Settings({ image: z.string() }) {}`.
 */
export function Settings<Shape extends z.ZodRawShape>(shape: Shape): SettingsClass<Shape> {
  return class extends BaseSettings {
    static readonly shape = shape;
  } as unknown as SettingsClass<Shape>;
}

/** Marks a setting whose value is never printed or logged. */
export function secret<Schema extends z.ZodType>(schema: Schema): Schema {
  return schema.meta({ ...schema.meta(), writeOnly: true });
}

type InputOf<Parameter> = Parameter extends unknown
  ? '~settings' extends keyof Parameter
    ? Partial<NonNullable<Parameter['~settings']>>
    : never
  : never;

/** Values for the settings that a class's constructor takes. */
export type SettingsOf<C> = C extends new (...parameters: infer All) => unknown ? InputOf<All[number]> : never;
