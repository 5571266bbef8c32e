import Schema from "typebox/schema";
import { messageOf, UsageError } from "../../../system/errors.ts";
import { isRecord } from "../../../system/is-record.ts";
import { isTooDeep, MAX_JSON_DEPTH } from "../../../system/text/json-depth.ts";
import { timeBox } from "../../../system/time-box.ts";
import { schemaErrors } from "./schema-errors.ts";

const MAX_SCHEMA_BYTES = 256 * 1024;
const MAX_COMPILE_MS = 1000;
/** An ordinary check takes far less, and is spared the start of a thread. */
const MAX_BLOCKING_MS = 20;

const TYPES = ["object", "array", "string", "number", "integer", "boolean", "null"];
const HOLDS_BY_NAME = /^(properties|patternProperties|\$defs|definitions)$/;
const HOLDS_SCHEMAS = /^(items|prefixItems|contains|additionalProperties|(all|any|one)Of|not|if|then|else)$/;

const FENCE = "```";
const OPENING_FENCE = /^```(?:json)?[^\S\n]*\n/i;

/** Models put JSON in a code fence however they are asked not to. */
export function jsonIn(answer: string): string {
  const text = answer.trim();
  const [opening] = OPENING_FENCE.exec(text) ?? [];
  return opening && text.endsWith(FENCE) ? text.slice(opening.length, -FENCE.length).trim() : text;
}

/** Why an answer does not fit a JSON Schema, or undefined when it does. One that cannot be checked does not fit. */
export async function validateAnswer(answer: string, schema: object, signal: AbortSignal): Promise<string | undefined> {
  const json = jsonIn(answer);
  try {
    return timeBox(MAX_BLOCKING_MS, () => schemaErrors(json, schema));
  } catch {
    const { schemaErrorsInThread } = await import("./schema-thread.ts");
    return schemaErrorsInThread(json, schema, signal).catch((error) => `it could not be checked (${messageOf(error)})`);
  }
}

/** Refuses a schema before a child has spent anything on it. */
export function checkSchema(schema: object): void {
  if (isTooDeep(schema)) throw new UsageError(`\`schema\` is nested over ${MAX_JSON_DEPTH} levels deep. Flatten it.`);
  if (Buffer.byteLength(JSON.stringify(schema)) > MAX_SCHEMA_BYTES)
    throw new UsageError("`schema` is over the limit of 256 KB. Make it smaller.");
  try {
    checkTypes(schema);
    // Trying it on any value shows up a `$ref` that leads only to itself.
    timeBox(MAX_COMPILE_MS, () => Schema.Compile(schema).Check(null));
  } catch (error) {
    throw new UsageError(`\`schema\` is not a JSON Schema that can be used: ${messageOf(error)}`);
  }
}

/** A type that the validator does not know would let every value pass. */
function checkTypes(schema: unknown): void {
  if (!isRecord(schema)) return;
  const unknown = [schema.type ?? []].flat().find((type) => !TYPES.includes(String(type)));
  if (unknown !== undefined) throw new Error(`the type ${JSON.stringify(unknown)} is none of ${TYPES.join(", ")}`);
  for (const [key, value] of Object.entries(schema)) {
    if (HOLDS_BY_NAME.test(key)) Object.values(value ?? {}).forEach(checkTypes);
    else if (HOLDS_SCHEMAS.test(key)) [value].flat().forEach(checkTypes);
  }
}
