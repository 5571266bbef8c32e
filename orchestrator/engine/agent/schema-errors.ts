import Schema from "typebox/schema";
import { messageOf } from "../../../system/errors.ts";
import { isTooDeep, MAX_JSON_DEPTH } from "../../../system/text/json-depth.ts";

const MAX_ERRORS = 5;

/** Why a text is no JSON that fits a schema, or undefined when it is. It can take for ever, so give it a time limit. */
export function schemaErrors(json: string, schema: object): string | undefined {
  let value: unknown;
  try {
    value = JSON.parse(json);
  } catch (error) {
    return `it is not JSON (${messageOf(error).toWellFormed()})`;
  }
  if (isTooDeep(value)) return `it is nested over ${MAX_JSON_DEPTH} levels deep`;
  const [fits, errors] = Schema.Errors(schema, value);
  if (fits) return undefined;
  const named = errors
    .slice(0, MAX_ERRORS)
    .map(({ instancePath, message }) => `${instancePath || "the value"} ${message}`);
  return named.join("; ") || "the value is not allowed";
}
