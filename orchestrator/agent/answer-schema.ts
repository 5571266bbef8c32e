import Schema from "typebox/schema";
import { messageOf, UsageError } from "../../protocol/errors.ts";
import { isTooDeep, MAX_JSON_DEPTH } from "../../protocol/json-depth.ts";
import { timeBox } from "../../protocol/time-box.ts";
import { schemaFaults } from "./schema-faults.ts";

const MAX_SCHEMA_BYTES = 256 * 1024;
const MAX_COMPILE_MS = 1000;
/** An ordinary check takes far less, and is spared the start of a thread. */
const MAX_BLOCKING_MS = 20;

const FENCE = "```";
const OPENING_FENCE = /^```(?:json)?[^\S\n]*\n/i;

/** Models put JSON in a code fence however they are asked not to. */
export function jsonIn(answer: string): string {
  const text = answer.trim();
  const [opening] = OPENING_FENCE.exec(text) ?? [];
  return opening && text.endsWith(FENCE) ? text.slice(opening.length, -FENCE.length).trim() : text;
}

/** Why an answer does not fit a JSON Schema, or undefined when it does. One that cannot be checked does not fit. */
export async function misfitOf(answer: string, schema: object, signal: AbortSignal): Promise<string | undefined> {
  const json = jsonIn(answer);
  try {
    return timeBox(MAX_BLOCKING_MS, () => schemaFaults(json, schema));
  } catch {
    const { schemaFaultsInThread } = await import("./schema-thread.ts");
    return schemaFaultsInThread(json, schema, signal).catch((error) => `it could not be checked (${messageOf(error)})`);
  }
}

/** Refuses a schema before a child has spent anything on it. */
export function checkSchema(schema: object): void {
  if (isTooDeep(schema)) throw new UsageError(`\`schema\` is nested over ${MAX_JSON_DEPTH} levels deep. Flatten it.`);
  try {
    if (Buffer.byteLength(JSON.stringify(schema)) <= MAX_SCHEMA_BYTES)
      // Trying it on any value shows up a `$ref` that leads only to itself.
      return void timeBox(MAX_COMPILE_MS, () => Schema.Compile(schema).Check(null));
  } catch (error) {
    throw new UsageError(`\`schema\` is not a JSON Schema that can be used: ${messageOf(error)}`);
  }
  throw new UsageError("`schema` is over the limit of 256 KB. Make it smaller.");
}
