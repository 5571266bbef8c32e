import Schema from "typebox/schema";
import { messageOf, UsageError } from "../../protocol/errors.ts";

const MOST_FAULTS = 5;

/** Models put JSON in a code fence however they are asked not to. */
export function jsonIn(answer: string): string {
  return (/^\s*```(?:json)?\s*\n([\s\S]*)```\s*$/i.exec(answer)?.[1] ?? answer).trim();
}

/** Why an answer does not fit a JSON Schema, or undefined when it does. */
export function misfitOf(answer: string, schema: object): string | undefined {
  try {
    const [fits, faults] = Schema.Errors(schema, JSON.parse(jsonIn(answer)));
    if (fits) return undefined;
    return faults
      .slice(0, MOST_FAULTS)
      .map(({ instancePath, message }) => `${instancePath || "the value"} ${message}`)
      .join("; ");
  } catch (error) {
    return `it is not JSON (${messageOf(error)})`;
  }
}

/** Refuses a schema before a child has spent anything on it. */
export function checkSchema(schema: object): void {
  try {
    Schema.Compile(schema);
  } catch (error) {
    throw new UsageError(`\`schema\` is not a JSON Schema: ${messageOf(error)}`);
  }
}
