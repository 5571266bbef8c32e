import { hash } from "node:crypto";
import type { TSchema } from "typebox";
import { acceptableName } from "../../protocol/mcp-server.ts";

const MAX_NAME = 64;
const DIGEST_LENGTH = 8;

/** One that would be too long, or the same as a sibling's, ends in a digest of the original. */
export function toolName(original: string, siblings: string[]): string {
  const name = acceptableName(original);
  const clashes = name !== original && siblings.some((other) => other !== original && acceptableName(other) === name);
  if (name.length <= MAX_NAME && !clashes) return name;
  return `${name.slice(0, MAX_NAME - DIGEST_LENGTH - 1)}_${hash("sha256", original).slice(0, DIGEST_LENGTH)}`;
}

/** Servers write every draft of JSON Schema, and one schema that an API refuses fails the whole request. */
export function acceptableSchema(schema: object): TSchema {
  const repair = (_key: string, value: unknown) =>
    typeof value === "object" && value !== null && !Array.isArray(value) ? repaired({ ...value }) : value;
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
