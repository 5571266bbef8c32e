import { type TProperties, type TSchema, Type } from "typebox";

// A `title` finishes the sentence "must be …" in an error. A `description` is for editors.
const UNITS = "ms|s|secs?|seconds?|m|mins?|minutes?|h|hrs?|hours?|d|days?";
export const delay = (description: string) =>
  Type.String({ pattern: `^\\d*\\.?\\d+ ?(${UNITS})$`, title: "a duration with its unit, such as 90s", description });
export const duration = (description?: string) =>
  Type.String({
    pattern: `^(?=.*[1-9])\\d*\\.?\\d+ ?(${UNITS})$`,
    title: "a duration above zero with its unit, such as 90s",
    description,
  });
export const count = (minimum: number, description?: string) =>
  Type.Integer({ minimum, title: `a whole number from ${minimum} up`, description });
export const text = (description?: string) =>
  Type.String({ pattern: "\\S", title: "text that is not empty", description });
export const texts = (description: string) => Type.Array(text(), { description });
export const orNone = <T extends TSchema>(limit: T, description: string) =>
  Type.Union([limit, Type.Null()], { description });
export const byName = <T extends TSchema>(entry: T, description: string) =>
  Type.Record(Type.String(), entry, { description });
export const section = <T extends TProperties>(keys: T, description?: string) =>
  Type.Partial(Type.Object(keys), { additionalProperties: false, description });
export const scalar = Type.Union([Type.String(), Type.Number(), Type.Boolean()]);
