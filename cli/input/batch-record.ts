import { type BatchTask, MAX_TASK_BYTES } from "../../protocol/plan.ts";
import { messageOf, UsageError } from "../../system/errors.ts";
import { clipLine } from "../../system/text/clip.ts";
import { shownName } from "../../system/text/shown-name.ts";

const MAX_ID_CHARACTERS = 200;

/** A record's keys, which are also a table's columns. */
const FIELDS = ["task", "id", "agent", "verify", "model", "cwd"] as const satisfies (keyof BatchTask)[];
export const FIELD_NAMES = FIELDS.join(", ");

export const isField = (name: string) => FIELDS.some((field) => field === name);

/** The start of something from the file, for a message. */
export const quote = (text: string) => `"${clipLine(text, 60)}"`;

export function parseRecord(text: string): Record<string, unknown> {
  const wrong = (problem: string) =>
    new UsageError(`${problem}. Each line is one record, such as {"task": "…"}, with the keys ${FIELD_NAMES}.`);
  let value: unknown;
  try {
    value = JSON.parse(text);
  } catch (error) {
    throw wrong(`this is not JSON (${messageOf(error)})`);
  }
  if (typeof value !== "object" || value === null || Array.isArray(value)) throw wrong("this is not an object");
  const unknown = Object.keys(value).find((key) => !isField(key));
  if (unknown !== undefined) throw wrong(`${quote(unknown)} is not a known key`);
  const record = value as Record<string, unknown>;
  return typeof record.id === "number" ? JSON.parse(text, keepIdAsTyped) : record;
}

/** As a number, 1.10 would become 1.1, and a long one would be rounded. */
const keepIdAsTyped = (key: string, value: unknown, context?: { source?: string }) =>
  key === "id" ? context?.source : value;

/** A field that is empty or null is absent. */
export function toBatchTask(record: Record<string, unknown>): BatchTask {
  const fields: Partial<BatchTask> = {};
  for (const name of FIELDS) {
    const value = record[name] ?? "";
    if (typeof value !== "string") throw new UsageError(`"${name}" must be a text.`);
    if (Buffer.byteLength(value) > MAX_TASK_BYTES)
      throw new UsageError(`the ${name} is over 4 MB. Put the material in a file, and name that in the ${name}.`);
    if (value.trim() !== "") fields[name] = name === "task" ? value : value.trim();
  }
  const { task, id = "" } = fields;
  if (task === undefined)
    throw new UsageError('"task" must be a text that is not empty. Write one, or delete the line.');
  if (id.length > MAX_ID_CHARACTERS)
    throw new UsageError(`the id is over ${MAX_ID_CHARACTERS} characters. Give a shorter one.`);
  if (shownName(id) !== id)
    throw new UsageError(`the id ${shownName(id)} has a line break or a control character. Take that out.`);
  return { ...fields, task };
}
