import type { Static, TSchema } from "typebox";
import { Errors, Pointer } from "typebox/schema";
import { UsageError } from "../../system/errors.ts";
import { isRecord } from "../../system/is-record.ts";
import { clipLine } from "../../system/text/clip.ts";
import { suggest } from "./nearest.ts";

/** The parts of JSON Schema that the settings use. */
interface Shape {
  type?: string;
  title?: string;
  enum?: string[];
  anyOf?: Shape[];
  items?: Shape;
  properties?: Record<string, Shape>;
  patternProperties?: Record<string, Shape>;
}

const TYPE_NAMES: Record<string, string> = {
  object: "a map of keys and values",
  array: "a list",
  string: "text",
  number: "a number",
  boolean: "true or false",
  null: "null",
};

/** Gives `written` its type, or throws a `UsageError` that names the first wrong key. */
export function validate<T extends TSchema>(schema: T, written: unknown, name = (keys: string[]) => keys.join(".")) {
  const value = withoutEmptySections(schema, written);
  const [, errors] = Errors(schema, value);
  // A union reports each of its branches. The deepest error is in the branch that was meant.
  const depthOf = (error: { instancePath: string }) => Pointer.Fragments(error.instancePath).length;
  const [error] = errors.toSorted((a, b) => depthOf(b) - depthOf(a));
  if (!error) return value as Static<T>;

  const keys = Pointer.Fragments(error.instancePath);
  const shape = keys.reduce<Shape | undefined>(shapeOf, schema);
  if (!shape) {
    const valid = Object.keys(
      mapBranch(keys.slice(0, -1).reduce<Shape | undefined>(shapeOf, schema))?.properties ?? {},
    );
    throw new UsageError(
      `Unknown key "${clipLine(withoutLogins(name(keys)), 100)}". ${suggest(keys.at(-1) ?? "", valid)}`,
    );
  }
  const subject = name(keys) || "The content";
  if (error.keyword === "required")
    throw new UsageError(`${subject} needs ${error.params.requiredProperties.join(" and ")}.`);
  if (error.keyword === "minItems") throw new UsageError(`${subject} must not be empty.`);
  throw new UsageError(`${subject} must be ${expected(shape)}, not ${shown(Pointer.Get(value, error.instancePath))}.`);
}

/** A URL or a connection string may have been put where something else belongs. */
export const withoutLogins = (text: string) =>
  text.replace(/(?<=:\/\/|^[^\s:/@]+:).*@/s, "…@").replace(/(?<=password\s*=).*/is, "…");

/** A key's value in another program's file, in whatever letter case it was typed. */
export function valueAt(map: unknown, key: string): unknown {
  const found = Object.entries(isRecord(map) ? map : {}).filter(([name]) => name.toLowerCase() === key.toLowerCase());
  if (found.length > 1) throw new UsageError(`The key ${key} is there twice, in different letter cases. Keep one.`);
  return found[0]?.[1];
}

/** YAML reads a section whose lines are all commented out as null. */
function withoutEmptySections(shape: Shape | undefined, value: unknown): unknown {
  if (!shape || !isRecord(value)) return value;
  const isEmpty = (key: string) =>
    value[key] === undefined || (value[key] === null && /^(object|array)$/.test(shapeOf(shape, key)?.type ?? ""));
  const keys = Object.keys(value).filter((key) => !isEmpty(key));
  return Object.fromEntries(keys.map((key) => [key, withoutEmptySections(shapeOf(shape, key), value[key])]));
}

function shapeOf(parent: Shape | undefined, key: string): Shape | undefined {
  const { properties, patternProperties = {}, items } = mapBranch(parent) ?? {};
  if (properties) return Object.hasOwn(properties, key) ? properties[key] : undefined;
  return items ?? Object.values(patternProperties)[0];
}

function mapBranch(shape: Shape | undefined): Shape | undefined {
  return shape?.anyOf?.find(({ type }) => type === "object") ?? shape;
}

function expected(shape: Shape): string {
  if (shape.anyOf) return shape.anyOf.map(expected).join(", or ");
  if (shape.enum) return `one of ${shape.enum.join(", ")}`;
  return shape.title ?? TYPE_NAMES[shape.type ?? ""] ?? "something else";
}

function shown(value: unknown): string {
  if (Array.isArray(value)) return "a list";
  if (isRecord(value)) return "a map";
  return typeof value === "string" ? JSON.stringify(clipLine(withoutLogins(value), 60)) : String(value);
}
