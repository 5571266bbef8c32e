import { hash } from "node:crypto";
import type { TSchema } from "typebox";
import { acceptableName } from "../../protocol/mcp-server.ts";
import { isRecord } from "../../system/is-record.ts";

const MAX_NAME = 64;
const DIGEST_LENGTH = 8;
/** All that Anthropic takes as the name of a parameter. */
const PARAMETER = /^[\w.-]{1,64}$/;
const COMBINATIONS = ["anyOf", "oneOf", "allOf"];

/** One that would be too long, or the same as a sibling's, ends in a digest of the original. */
export function toolName(original: string, siblings: string[]): string {
  const name = acceptableName(original);
  const clashes = name !== original && siblings.some((other) => other !== original && acceptableName(other) === name);
  if (name && name.length <= MAX_NAME && !clashes) return name;
  return `${name.slice(0, MAX_NAME - DIGEST_LENGTH - 1)}_${hash("sha256", original).slice(0, DIGEST_LENGTH)}`;
}

/** A tool's parameters under names that every API takes, and the way from a call's arguments back to the server's. */
export function acceptableParameters(inputSchema: object) {
  const parameters = acceptableSchema(inputSchema);
  const branches = branchesOf(parameters);
  const originals = branches.flatMap(({ properties }) => (isRecord(properties) ? Object.keys(properties) : []));
  const renamed = new Map(
    originals.filter((name) => !PARAMETER.test(name)).map((name) => [name, toolName(name, originals)]),
  );
  for (const branch of branches) {
    if (isRecord(branch.properties)) branch.properties = withKeys(branch.properties, renamed);
    if (Array.isArray(branch.required)) branch.required = branch.required.map((name) => renamed.get(name) ?? name);
  }
  const back = new Map(Array.from(renamed, ([original, name]) => [name, original]));
  return { parameters, restore: (args: Record<string, unknown>) => withKeys(args, back) };
}

/** A schema, and those that it is combined from. All of them describe the same object. */
const branchesOf = (schema: unknown): Record<string, unknown>[] =>
  isRecord(schema) ? [schema, ...COMBINATIONS.flatMap((key) => schema[key] ?? []).flatMap(branchesOf)] : [];

const withKeys = (values: Record<string, unknown>, names: Map<string, string>) =>
  Object.fromEntries(Object.entries(values).map(([name, value]) => [names.get(name) ?? name, value]));

/** Servers write every draft of JSON Schema, and one schema that an API refuses fails the whole request. */
export function acceptableSchema(schema: object): TSchema {
  const repair = (_key: string, value: unknown) => (isRecord(value) ? repaired({ ...value }) : value);
  const { $schema: _, not: _not, enum: _enum, ...root } = JSON.parse(JSON.stringify(schema), repair);
  return root;
}

function repaired(schema: Record<string, unknown>): Record<string, unknown> {
  // Anthropic takes only the 2020 draft.
  if (Array.isArray(schema.items)) [schema.prefixItems, schema.items] = [schema.items, {}];
  for (const key of ["required", "exclusiveMinimum", "exclusiveMaximum"])
    if (typeof schema[key] === "boolean") delete schema[key];
  // OpenAI refuses an array that does not say what it holds.
  if ([schema.type].flat().includes("array")) schema.items ??= {};
  // A pattern in another language's dialect is left for the server to check.
  if (typeof schema.pattern === "string" && !isPattern(schema.pattern)) delete schema.pattern;
  return schema;
}

function isPattern(pattern: string): boolean {
  try {
    return Boolean(new RegExp(pattern, "u"));
  } catch {
    return false;
  }
}
